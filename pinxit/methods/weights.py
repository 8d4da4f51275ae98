"""Pretrained weights, from the model hub at a pinned revision or from the user's folder."""

import hashlib
import os
from functools import cache
from pathlib import Path

from pinxit.errors import BadInput

WEIGHTS_FILE = "model.safetensors"
# Of each network under huggingface.co/timm: its revision, and the SHA-256 of its weights.
PINS = {
    "vit_base_patch14_dinov2.lvd142m": (
        "4685c99dabffe5affac90bd99dbffd25801ae58d",
        "55cbb5d887b336d430e649c277b85a1429e724871f9d02ac16203235886d8c7b",
    ),
    "vit_small_patch14_dinov2.lvd142m": (
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
    "resnet50.tv_in1k": (
        "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
    ),
    "mobilenetv2_100.ra_in1k": (
        "5afa12513b048c79b9147a5d210e9bdc50035481",
        "55ea4fb3a96010b933710ebf44fc965b070d5cd054d3f35e44f2d1320b4a714e",
    ),
}


@cache
def _located(name: str, folder: str) -> Path:
    """The hub is asked only if there is no copy on this machine."""
    if folder:
        if (path := Path(folder, name, WEIGHTS_FILE)).is_file():
            return path
        raise BadInput(f"{path} is missing. Fetch it from huggingface.co/timm/{name}.")

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(f"timm/{name}", WEIGHTS_FILE, revision=PINS[name][0]))
    except Exception as error:  # a broken download raises the errors of whichever client was fetching it
        raise BadInput(
            f"The weights of {name} are not on this machine and could not be downloaded. Fetch {WEIGHTS_FILE} "
            f"from huggingface.co/timm/{name} elsewhere, put it in FOLDER/{name}/, and give "
            "--set weights=FOLDER."
        ) from error


@cache
def _hashed(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def weights_hash(name: str, folder: str) -> str:
    """SHA-256 of a network's weights, which are fetched if need be."""
    path = _located(name, folder)
    return _hashed(path) if folder else PINS[name][1]


def weights_path(name: str, folder: str) -> Path:
    """The file of a network's weights, verified against its hash."""
    if _hashed(path := _located(name, folder)) != weights_hash(name, folder):
        raise BadInput(f"{path.resolve()} is damaged. Delete it, and it will be downloaded again.")
    return path


def wrong_weights(name: str, path: Path) -> BadInput:
    return BadInput(f"{path} does not hold the weights of huggingface.co/timm/{name}.")
