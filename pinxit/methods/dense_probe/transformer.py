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
_loading = threading.Lock()


class Transformer:
    """A frozen vision transformer (Dosovitskiy et al., 2021), from weights under timm's names."""

    def __init__(self, weights: dict[str, torch.Tensor], blocks: int) -> None:
        later = tuple(f"blocks.{block}." for block in range(blocks, 12))
        self._weights = {
            name: tensor.to(device(), precision())
            for name, tensor in weights.items()
            if not name.startswith(later)
        }
        self._blocks, self._positions = blocks, weights["pos_embed"][0]
        self._placed = lru_cache(32)(self._position_embedding)

    def _position_embedding(self, rows: int, columns: int) -> torch.Tensor:
        side = math.isqrt(len(self._positions))
        grid = self._positions[1:].T.reshape(1, -1, side, side)
        resized = interpolate(grid, (rows, columns), mode="bicubic", antialias=True)
        return torch.cat([self._positions[:1], resized[0].flatten(1).T]).to(device(), precision())

    def _linear(self, tokens: torch.Tensor, name: str) -> torch.Tensor:
        return linear(tokens, self._weights[f"{name}.weight"].flatten(1), self._weights[f"{name}.bias"])

    def normed(self, tokens: torch.Tensor, name: str = "norm") -> torch.Tensor:
        """Layer normalisation: by default the network's last, which suits any block's output."""
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return layer_norm(tokens, weight.shape, weight, bias, 1e-6)

    def layers(self, images: torch.Tensor) -> Iterator[torch.Tensor]:
        """Each block's output (n, 1 + rows × columns, channels) for images (n, 3, height, width), class token first."""
        patches = images.unfold(2, TOKEN, TOKEN).unfold(3, TOKEN, TOKEN).permute(0, 2, 3, 1, 4, 5)
        tokens = self._linear(patches.flatten(3).flatten(1, 2), "patch_embed.proj")
        tokens = torch.cat([self._weights["cls_token"].expand(len(images), -1, -1), tokens], dim=1)
        tokens += self._placed(*patches.shape[1:3])
        for block in (f"blocks.{number}" for number in range(self._blocks)):
            projected = self._linear(self.normed(tokens, f"{block}.norm1"), f"{block}.attn.qkv")
            query, key, value = projected.unflatten(2, (3, -1, HEAD)).permute(2, 0, 3, 1, 4)
            attended = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            tokens = tokens.addcmul(
                self._linear(attended, f"{block}.attn.proj"), self._weights[f"{block}.ls1.gamma"]
            )
            hidden = gelu(self._linear(self.normed(tokens, f"{block}.norm2"), f"{block}.mlp.fc1"))
            tokens = tokens.addcmul(
                self._linear(hidden, f"{block}.mlp.fc2"), self._weights[f"{block}.ls2.gamma"]
            )
            yield tokens


@cache
def _loaded(name: str, folder: str, blocks: int, channels: int) -> Transformer:
    path = weights_path(name, folder)
    try:
        weights = load_file(path)
        if weights["blocks.11.ls2.gamma"].shape == (channels,) and "reg_token" not in weights:
            if (
                device().type == "cuda"
            ):  # cuDNN plans anew for each shape, which takes longer than the arithmetic
                torch.backends.cuda.enable_cudnn_sdp(False)
            return Transformer(weights, blocks)
    except (KeyError, SafetensorError):
        pass
    raise wrong_weights(name, path)


def transformer(name: str, folder: str, blocks: int, channels: int) -> Transformer:
    """The process's one copy of a network's first blocks, on this machine's device."""
    with _loading:
        return _loaded(name, folder, blocks, channels)
