"""What the report says of ratios, parts, survival, controls and the limits of a study."""

import json
import shutil
from dataclasses import replace

import polars as pl
import pytest
from PIL import Image

from made_collection import ARTIST, BY_BOTH, BY_MASTER, BY_WORKSHOP
from pinxit.report.page import render_report
from pinxit.report.trust import outcome
from pinxit.results import Run, as_json, as_parquet
from pinxit.runs.summary import ratio_figure
from reported_study import card_of, parts, restocked, without, words
from studies import edit_catalogue, run_study

RIVAL, MISLABELLED, CLOSE_UP = "Master of the Willows", "images/master-12.jpg", "images/secret-close-up.jpg"


@pytest.fixture(scope="module")
def run(demo_paintings, tmp_path_factory):
    """With no circle and no regions, a control that must fail, and a close-up catalogued as another entry."""
    folder = tmp_path_factory.mktemp("limited")
    collection = shutil.copytree(demo_paintings, folder / "collection")
    (collection / "regions.csv").unlink()
    Image.open(collection / BY_MASTER).crop((60, 40, 340, 280)).resize((560, 480)).save(collection / CLOSE_UP)
    changes = {f"images/workshop-{number:02}.jpg": {"artist": RIVAL} for number in range(1, 13)}
    changes |= {MISLABELLED: {"artist": RIVAL, "use": "control"}, BY_MASTER: {"title": "The whole road"}}
    edit_catalogue(collection, changes, [{"file": CLOSE_UP, "title": "Secret poplars"}])
    return run_study(collection, folder / "results", folds=4)


@pytest.fixture(scope="module")
def page(run):
    return run.store.read("report.html").decode()


def chapter_of(page, run, file):
    [title] = [entry.title for entry in run.record.entries if entry.file == file]
    return next(each for each in parts(page, "section", "chapter") if title in words(parts(each, "h2")[0]))


def test_a_failed_control_leads_the_report_and_the_reach_follows_the_overview(run, page):
    [reach] = [finding.message for finding in run.record.findings if finding.kind == "reach"]
    for each in (page, render_report(run, BY_BOTH)):
        overview = words(parts(each, "section")[0])
        assert overview.startswith("Controls were decided wrongly")
        assert overview.endswith(reach)
    assert f"Control, by {RIVAL} · decided wrongly" in words(page)
    assert "0 correct, 1 wrong and 0 withheld" in words(page)


def test_the_paragraph_for_a_catalogue_has_the_ratio_and_admits_the_failed_control(run, page):
    said = run.grounds[BY_WORKSHOP, "toy", ""]
    paragraph = card_of(page, BY_WORKSHOP).partition("for a catalogue entry")[2]
    assert said.strength
    assert f"“{said.headline}” {said.strength}" in paragraph
    assert "a wrong verdict on 1 of 1 further photograph" in paragraph


@pytest.mark.parametrize(
    ("artist", "relation", "expected"),
    [
        (ARTIST, "", ["right", "right", "wrong", "withheld"]),
        (RIVAL, "", ["wrong", "wrong", "right", "withheld"]),
        (RIVAL, "pupil", ["wrong", "allowed", "right", "withheld"]),
    ],
)
def test_resembling_is_wrong_only_for_another_painter(run, artist, relation, expected):
    entry = replace(run.record.entries[0], artist=artist, relation=relation)
    verdicts = "consistent", "resembles", "inconsistent", "inconclusive"
    assert [outcome(verdict, entry, ARTIST) for verdict in verdicts] == expected


def test_a_close_up_in_another_entry_and_its_whole_do_not_disclose_each_other(run, page):
    assert run.record.details[CLOSE_UP].whole == BY_MASTER
    assert f"detail {CLOSE_UP}" in card_of(page, BY_MASTER)
    assert "secret" not in words(render_report(run, BY_MASTER)).lower()
    alone = words(render_report(run, CLOSE_UP))
    assert "It is a close-up" in alone
    assert BY_MASTER not in alone
    assert "The whole road" not in alone


def test_an_area_that_stands_out_is_outlined_on_the_map(run, page):
    area, chapter = next(a for a in run.areas if a.file == BY_BOTH), chapter_of(page, run, BY_BOTH)
    points = " ".join(f"{x},{y}" for x, y in area.outline.points)
    assert f'<polygon class="area" points="{points}"/>' in chapter
    assert f"1 Stands out: {abs(area.difference):.2f}" in words(chapter)


def test_each_alteration_has_its_score_and_one_that_fails_is_marked(run, tmp_path):
    copy = restocked(run, tmp_path, without(run, []))
    copy.store.write(
        "survival.parquet", as_parquet(run.survival.with_columns(holds=pl.col("alteration") != "darker"))
    )
    table = words(parts(chapter_of(render_report(copy), run, BY_WORKSHOP), "table", "survival")[0])
    cells = [
        f"{row['score']:.2f} ratio {ratio_figure(row['likelihood_ratio'])}"
        + " fails" * (row["alteration"] == "darker")
        for row in run.survival.filter(file=BY_WORKSHOP).to_dicts()
    ]
    assert "Yellowed Cleaned Brighter Darker" in table
    assert table.endswith(" ".join(cells))


def test_each_region_is_set_against_the_rest(small_run):
    page = render_report(small_run, BY_BOTH)
    shown = page.split('<div class="part">')[1:]
    for row, markup in zip(small_run.parts.filter(file=BY_BOTH).to_dicts(), shown, strict=True):
        figures = "{difference:+.2f} (95% interval {ci_low:+.2f} to {ci_high:+.2f})".format(**row)
        assert f"It differs from the rest: {figures.replace('-', '−')}. {row['note']}" in words(markup)
    assert "“Master's part” and “Workshop's part” differ from the rest" in card_of(page, BY_BOTH)


def test_the_baselines_stand_beside_the_accuracy(run, page):
    metrics = run.metrics["toy"]
    figures = "toy {accuracy:.0%} {colour:.0%} {blurred:.0%}".format(
        **metrics["works"], **metrics["baselines"]
    )
    assert figures in words(parts(page, "table", "baselines")[0])


def test_a_study_that_is_no_better_than_chance_says_so_on_every_figure(run, page, tmp_path):
    copy, metrics = restocked(run, tmp_path, without(run, [])), json.loads(run.store.read("metrics.json"))
    copy.store.write("metrics.json", as_json({"toy": metrics["toy"] | {"beats_chance": False}}))
    weak = render_report(Run(copy.results, copy.id), BY_BOTH)
    figures = [*parts(weak, "figure", "viewer"), *parts(weak, "figure", "standing"), *parts(weak, "article")]
    for each in (*figures, parts(weak, "section", "overview")[0], *parts(weak, "p", "paragraph")):
        assert "not clearly better than chance" in words(each)
    assert 'class="chance"' not in page
