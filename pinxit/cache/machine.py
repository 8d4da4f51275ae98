"""What a score depends on that only the machine doing the arithmetic knows."""

from dataclasses import dataclass

from pinxit.methods.method import Method


@dataclass(frozen=True)
class Machine:
    device: str
    precision: str
    weights: str  # the hash of a method's pretrained weights


def inspect_machine(method: Method) -> Machine:
    """This machine, as it would run a method."""
    from pinxit.training.device import device_name, precision  # torch, which reading a run does not need

    return Machine(device_name(), str(precision()).removeprefix("torch."), method.weights_hash())
