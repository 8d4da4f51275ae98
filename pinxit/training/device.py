"""Where the arithmetic runs, and in what precision."""

import math
from functools import cache

import torch

from pinxit.cores import usable_cores

CORES = min(usable_cores(), torch.get_num_threads())  # which OMP_NUM_THREADS can lower


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def precision() -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY can forbid it
        native = allowed and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


def device_name() -> str:
    return f"cuda ({torch.cuda.get_device_name()})" if device().type == "cuda" else "cpu"


def share_cores(jobs: int) -> None:
    """Give the calling thread its share of the cores, where so many jobs run side by side."""
    if (threads := math.ceil(CORES / jobs)) != torch.get_num_threads():
        torch.set_num_threads(threads)
