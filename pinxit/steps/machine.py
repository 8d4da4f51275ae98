"""What a score depends on that only the machine doing the arithmetic knows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pinxit.methods.method import Method


@dataclass(frozen=True)
class Machine:
    device: str
    precision: str
    weights: dict[str, str]  # the hash of each method's pretrained weights


Inspect = Callable[[Sequence[Method]], Machine]


def inspect_machine(methods: Sequence[Method]) -> Machine:
    from pinxit.training.device import device_name, precision  # torch, which reading a run does not need

    weights = {method.name: method.weights_hash() for method in methods}
    return Machine(device_name(), str(precision()).removeprefix("torch."), weights)
