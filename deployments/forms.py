"""A deployment's form. The server refuses whatever does not fit it, before it becomes a flow's parameter."""

from typing import Any

from pinxit.deployments.plan import Served
from prefect import Flow
from prefect.utilities.callables import parameter_schema

# A full path, or s3:// with no password in it.
ADDRESS = r"^(s3://[^/@:]+(/.*)?|[/~\\].*|[A-Za-z]:[/\\].*)$"
FIXED = ("collection", "artist", "out")
TITLES = {
    "request": "Study",
    "out": "Results",
    "images": "Photographs",
    "height_cm": "Height in cm",
    "quiet_seconds": "Quiet time",
}


def form_of(flow: Flow[..., Any], served: Served, results_root: str) -> dict[str, Any]:
    """The flow's parameters, but with no say in which study it is or where its results are put."""
    form = parameter_schema(flow).model_dump_for_openapi()
    fields, request = form["properties"], form.get("definitions", {}).get("Request", {})
    asked = request.get("properties", {})
    for name, field in (fields | asked).items():
        field["title"] = TITLES.get(name, name.capitalize())
        if "anyOf" in field:  # a number or None: one box that may be left empty, not a choice of types
            field |= field.pop("anyOf")[0]
            del field["default"]
    if "images" in fields:
        fields["images"]["items"]["pattern"] = ADDRESS
    if "results" in fields:
        fields["results"] |= {"enum": [served.request.out]} if served.request else {"pattern": ADDRESS}
    if request and served.request:
        request["required"] = [name for name in FIXED if getattr(served.request, name)]
        for name in FIXED:
            field = asked.pop(name)
            if value := getattr(served.request, name):
                asked[name] = field | {"enum": [value], "default": value}
    elif request:
        asked["collection"]["pattern"] = ADDRESS
        request["description"] += f" Its results get a folder in {results_root}."
        del asked["out"]
    return form
