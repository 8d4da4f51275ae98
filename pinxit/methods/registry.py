"""Every method, by name. Named rather than imported, so that listing them does not load torch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pinxit.methods.method import Method

DEFAULT_METHOD = "dense-probe"
METHODS = {
    "dense-probe": "pinxit.methods.dense_probe.method:DenseProbe",
    "window-cnn": "pinxit.methods.windows.cnn:WindowCnn",
    "mobilenet": "pinxit.methods.windows.mobilenet:MobileNet",
    "resnet-svm": "pinxit.methods.resnet_svm.method:ResnetSvm",
    "slices-5": "pinxit.methods.slices.method:Slices5",
    "slices-8": "pinxit.methods.slices.method:Slices8",
}


def method_class(name: str) -> type["Method"]:
    return resolve_name(METHODS[name])
