"""Stored runs. format-1.zip is a run of the demo's simulated pictures by commit e9e10c3, less its triptychs."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from made_collection import BY_BOTH, BY_MASTER
from pinxit.report.page import render_report
from pinxit.results import open_run
from pinxit.runs import manifest
from pinxit.runs.acceptance import accept, accepted_run
from pinxit.runs.changes import since
from pinxit.runs.pruning import prune


@pytest.fixture
def format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "results")
    return open_run(tmp_path / "results")


def test_a_format_1_run_opens_whole(format_1):
    stored, record = json.loads(format_1.store.read("run.json")), format_1.record
    published = pl.read_parquet(format_1.store.read("scores.parquet"))
    assert format_1.scores.select(published.columns).equals(published)
    assert set(format_1.patches["file"]) == set(record.inputs) == set(stored["inputs"])
    assert format_1.metrics["dense-probe"]["works"]["count"] == 16
    assert [each.message for each in record.findings] == [each["message"] for each in stored["findings"]]
    assert [*map(str, record.changes.inputs)] == stored["changes"]["inputs"]
    assert [entry.artist for entry in record.entries] == [e["artist"] for e in stored["catalogue"]["entries"]]
    assert format_1.passages[BY_BOTH] and format_1.preview(BY_BOTH).shape == (420, 560, 3)


def test_a_format_1_run_reports_and_can_be_accepted_and_nothing_of_it_is_rewritten(format_1):
    before = format_1.store.list()
    for only in (None, BY_MASTER):
        assert "Consistent with Master of the Poplars rather than Master of the Willows." in render_report(
            format_1, only
        )
    accept(format_1.results.address)
    prune(format_1.results.address, keep=1)
    assert accepted_run(format_1.results.address).id == format_1.id
    assert format_1.store.list() == before


def test_a_format_1_run_is_not_described_by_the_present_rules(format_1):
    page = render_report(format_1, BY_MASTER)
    assert "did not rule out the workshop or a copy" in page
    assert [
        each
        for each in ("score-based", ">Ratio<", "too plain", "Colour alone", "not the mean")
        if each in page
    ] == []


def test_a_run_after_an_upgrade_says_that_the_verdicts_have_another_meaning(format_1, small_run):
    assert "is from pinxit 0.1" in since(format_1, small_run)[0]
    assert since(format_1, format_1) == since(small_run, small_run) == []


def shape(schema, classes):
    """A JSON schema without the names of classes."""
    if "$ref" in schema:
        return shape(classes[schema["$ref"].rpartition("/")[2]], classes)
    if "properties" in schema:
        return {name: shape(field, classes) for name, field in schema["properties"].items()}
    if isinstance(values := schema.get("additionalProperties"), dict):
        return {"*": shape(values, classes)}
    if choices := schema.get("anyOf"):
        return shape(choices[0], classes)
    if "items" in schema or "prefixItems" in schema:
        return [shape(item, classes) for item in schema.get("prefixItems") or [schema["items"]]]
    return " | ".join(schema.get("enum", [])) or schema.get("type", "any")


def written():
    schema = manifest.Manifest.model_json_schema()
    return shape(schema, schema["$defs"])


def test_what_is_written_is_the_format_that_is_defined():
    assert written() == json.loads(Path(manifest.__file__).with_name("format.json").read_text())
