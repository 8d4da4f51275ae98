"""A deployment's form. The server refuses whatever does not fit it, before it becomes a flow's parameter."""

from typing import Any

from pinxit.deployments.plan import Served
from pinxit.flows.typed import FULL_ADDRESS
from prefect import Flow
from prefect.utilities.callables import parameter_schema

FIXED = ("collection", "artist", "out")
NOT_FOR_RANKING = ("methods", "folds", "seed")
TITLES = {
    "request": "Study",
    "out": "Results",
    "images": "Photographs",
    "height_cm": "Height in cm",
    "quiet_seconds": "Quiet time",
}
METHODS = {
    "dense-probe": "what two pretrained networks see, with no network to train. Start with this",
    "resnet-svm": "the Raphael paper's pretrained network and edge test, on the whole picture",
    "window-cnn": "the Veronese paper's small network, trained on patches. Slow without a GPU",
    "mobilenet": "the Veronese paper's pretrained network, on patches. Slow without a GPU",
    "slices-5": "the Leonardo paper's five-layer network, trained on tiles. Slow without a GPU",
    "slices-8": "the Leonardo paper's eight-layer network, trained on tiles. Slow without a GPU",
}


def _refusing(pattern: str, instead: str) -> dict[str, Any]:
    """A rule whose error reads "`instead` was expected". A pattern's own would show itself, and what was typed."""
    return {"if": {"type": "string", "pattern": pattern}, "then": {"const": instead}}


# No bucket has : or @ in its name, and a web address may be signed.
KEYLESS = _refusing(
    r"(?i)s3:[/\\]*[^/\\\n]*[:@]|(?<!s3)://", "A path or an s3:// address with no key or password in it"
)
ROW = {"anyOf": [{"type": "string", "title": "Text"}, {"type": "null", "title": "Empty"}]}
FULL = _refusing(rf"^(?![\s\"'“‘]*{FULL_ADDRESS})", "A full path on the server or an s3:// address")


def form_of(flow: Flow[..., Any], served: Served, results_root: str) -> dict[str, Any]:
    """The flow's parameters, but with no say in which study it is or where its results are put."""
    form = parameter_schema(flow).model_dump_for_openapi()
    fields, request = form["properties"], form.get("definitions", {}).get("Request", {})
    asked = request.get("properties", {})
    for name in NOT_FOR_RANKING if flow.name == "rank" else ():
        del asked[name]
    for name, field in (fields | asked).items():
        field["title"] = TITLES.get(name, name.capitalize())
        if "anyOf" in field:  # a number or None: one box that may be left empty, not a choice of types
            field |= field.pop("anyOf")[0]
            del field["default"]
        if name in ("images", "settings"):
            field["items"] = ROW | KEYLESS
        elif name in ("collection", "results") and not served.request:
            field["allOf"] = [KEYLESS, FULL]
        elif name == "methods":
            labels = [": ".join(filter(None, [each, METHODS.get(each)])) for each in field["items"]["enum"]]
            field["items"]["x-enum-varnames"] = labels
    if "results" in fields and served.request:
        fields["results"]["enum"] = [served.request.out]
    if request and served.request:
        request["required"] = [name for name in FIXED if getattr(served.request, name)]
        for name in FIXED:
            field = asked.pop(name)
            if value := getattr(served.request, name):
                asked[name] = field | {"enum": [value], "default": value}
    elif request:
        request["description"] += f" Its results get a folder in {results_root}."
        del asked["out"]
    return form
