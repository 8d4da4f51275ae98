"""DINOv2's forward pass. Importing timm and building its modules takes longer than scoring a photograph."""

import math
import threading
from collections.abc import Iterator
from functools import cache, lru_cache

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn.functional import gelu, interpolate, layer_norm, linear, scaled_dot_product_attention

from pinxit.methods.weights import weights_path, wrong_weights
from pinxit.training.device import device, precision

TOKEN = 14  # pixels
HEAD = 64  # channels
USUAL_TOKENS = 512  # in one call, for which weights are laid out
LINEAR_LAYERS = "attn.qkv", "attn.proj", "mlp.fc1", "mlp.fc2"  # of a block
_loading = threading.Lock()


def _uses_onednn() -> bool:
    """For bfloat16 on a CPU. In float32, torch's own matrix product is a seventh quicker."""
    return device().type == "cpu" and precision() == torch.bfloat16 and torch.backends.mkldnn.is_available()


class Linear:
    """A frozen linear layer. For oneDNN its weights are laid out once, and not at every call."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        # Copies, since loaded tensors are mapped from a file that may be overwritten.
        self._weight = weight.flatten(1).to(device(), precision(), copy=True)
        self._bias = bias.to(device(), precision(), copy=True)
        if _uses_onednn():
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, USUAL_TOKENS)

    def __call__(self, tokens: torch.Tensor) -> torch.Tensor:
        if self._weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(tokens, self._weight, self._bias, "none", [], "")
        return linear(tokens, self._weight, self._bias)


def _attention(projected: torch.Tensor) -> torch.Tensor:
    """(n, tokens, channels), from the queries, keys and values (n, tokens, 3 × channels)."""
    query, key, value = projected.unflatten(2, (3, -1, HEAD)).permute(2, 0, 3, 1, 4)
    if _uses_onednn():  # where the fused kernel is twice as slow
        # torch's own softmax is four times as slow on rows that do not fill its vectors.
        attended = (query * HEAD**-0.5 @ key.mT).to_mkldnn().softmax(dim=3).to_dense() @ value
    else:
        attended = scaled_dot_product_attention(query, key, value)
    return attended.transpose(1, 2).flatten(2)


class Transformer:
    """A frozen vision transformer (Dosovitskiy et al., 2021), from weights under timm's names."""

    def __init__(self, weights: dict[str, torch.Tensor], blocks: int) -> None:
        names = [f"blocks.{block}.{layer}" for block in range(blocks) for layer in LINEAR_LAYERS]
        self._linear = {
            name: Linear(weights[f"{name}.weight"], weights[f"{name}.bias"])
            for name in ("patch_embed.proj", *names)
        }
        self._weights = {
            name: tensor.to(device(), precision(), copy=True)
            for name, tensor in weights.items()
            if tensor.dim() == 1 or name == "cls_token"
        }
        self._blocks, self._positions = blocks, weights["pos_embed"][0].clone()
        self._placed = lru_cache(32)(self._position_embedding)

    def _position_embedding(self, rows: int, columns: int) -> torch.Tensor:
        side = math.isqrt(len(self._positions))
        grid = self._positions[1:].T.reshape(1, -1, side, side)
        resized = interpolate(grid, (rows, columns), mode="bicubic", antialias=True)
        return torch.cat([self._positions[:1], resized[0].flatten(1).T]).to(device(), precision())

    def normed(self, tokens: torch.Tensor, name: str = "norm") -> torch.Tensor:
        """Layer normalisation: by default the network's last, which suits any block's output."""
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return layer_norm(tokens, weight.shape, weight, bias, 1e-6)

    def layers(self, images: torch.Tensor) -> Iterator[torch.Tensor]:
        """Each block's output (n, 1 + rows × columns, channels) for images (n, 3, height, width), class token first."""
        patches = images.unfold(2, TOKEN, TOKEN).unfold(3, TOKEN, TOKEN).permute(0, 2, 3, 1, 4, 5)
        tokens = self._linear["patch_embed.proj"](patches.flatten(3).flatten(1, 2))
        tokens = torch.cat([self._weights["cls_token"].expand(len(images), -1, -1), tokens], dim=1)
        tokens += self._placed(*patches.shape[1:3])
        for block in (f"blocks.{number}" for number in range(self._blocks)):
            qkv, projection, widen, narrow = (self._linear[f"{block}.{layer}"] for layer in LINEAR_LAYERS)
            attended = _attention(qkv(self.normed(tokens, f"{block}.norm1")))
            tokens = tokens.addcmul(projection(attended), self._weights[f"{block}.ls1.gamma"])
            hidden = gelu(widen(self.normed(tokens, f"{block}.norm2")))
            tokens = tokens.addcmul(narrow(hidden), self._weights[f"{block}.ls2.gamma"])
            yield tokens


@cache
def _loaded(name: str, folder: str, blocks: int, channels: int) -> Transformer:
    path = weights_path(name, folder)
    try:
        weights = load_file(path)
        if weights["blocks.11.ls2.gamma"].shape == (channels,) and "reg_token" not in weights:
            # cuDNN plans anew for each shape, which takes longer than the arithmetic.
            if device().type == "cuda":
                torch.backends.cuda.enable_cudnn_sdp(False)
            return Transformer(weights, blocks)
    except (KeyError, SafetensorError):
        pass
    raise wrong_weights(name, path)


def transformer(name: str, folder: str, blocks: int, channels: int) -> Transformer:
    """The process's one copy of a network's first blocks, on this machine's device."""
    with _loading:
        return _loaded(name, folder, blocks, channels)
