import base64
import io
import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy.spatial.distance import pdist

from made_collection import ARTIST, BY_BOTH, BY_MASTER, BY_WORKSHOP
from pinxit.errors import BadInput
from pinxit.evidence import likelihood
from pinxit.geometry import Box, Outline, rescale
from pinxit.report.album import BYTES_A_PIXEL, Album
from pinxit.report.chapters import MOST_CHAPTERS
from pinxit.report.disclosure import disclose
from pinxit.report.outlines import labelled
from pinxit.report.page import render_report
from pinxit.results import Run, as_parquet
from pinxit.runs.changes import input_changes, moves
from pinxit.runs.summary import ratio_figure
from pinxit.settings.request import Request
from pinxit.settings.study import read_study
from pinxit.storage.addresses import open_store
from pinxit.storage.folder import Folder
from pinxit.wording.caveat import CAVEAT
from pinxit.wording.findings import Finding
from reported_study import (
    CONSIGNED,
    CONTROL,
    SECOND_PHOTOGRAPH,
    THUMBNAIL,
    UNLISTED,
    card_of,
    parts,
    restocked,
    second_run,
    without,
    words,
)
from studies import AWKWARD_TITLE, run_study

OTHERS = [BY_MASTER, CONSIGNED, THUMBNAIL, UNLISTED]


@pytest.fixture(scope="module")
def run(demo_paintings, small_run, tmp_path_factory):
    return second_run(demo_paintings, small_run, tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def page(run):
    return run.store.read("report.html").decode()


def test_the_report_tells_things_in_the_order_a_curator_asks(page):
    headings = [words(heading) for heading in parts(page, "h[23]")]
    order = ["Verdicts", "Controls", "The map", "Where the work stands", "Why: passages compared"]
    order += ["How far to trust the study", "The audit", "What changed", "Methods, for a paper"]
    assert sorted(order, key=headings.index) == order
    assert "authentic" not in words(page).lower()


def test_each_card_gives_every_score_and_interval_with_the_caveat(run, page):
    for row in run.scores.filter(pl.col("role").is_in(["questioned", "control"]), region="").to_dicts():
        card = card_of(page, row["file"])
        figures = (
            "Not scored"
            if row["score"] is None
            else "{score:.2f} {ci_low:.2f} to {ci_high:.2f} ".format(**row)
            + (ratio_figure(row["likelihood_ratio"]) or "–")
        )
        assert f"{row['method']} {figures} {row['verdict']}" in card
        assert CAVEAT in card
        assert disclose(run, None).with_titles(row["note"]) in card.replace(f"By {row['method']}. ", "")


def test_the_overview_has_a_line_for_each_work_that_leads_to_its_card(run, page):
    lines = parts(parts(page, "section", "overview")[0], "li")
    assert len(lines) == len({entry.work for entry in run.record.entries if not entry.is_reference})
    [line] = [line for line in lines if "Secret road" in line]
    assert run.scores.filter(file=BY_MASTER, method="toy", region="")["verdict"].item() in words(line).split()
    assert BY_MASTER in parts(page, "article", re.search(r'href="#(.*?)"', line)[1])[0]


def test_the_paragraph_for_a_catalogue_names_the_work_and_what_it_was_compared_with(run, page):
    paragraph = card_of(page, BY_BOTH).partition("for a catalogue entry")[2]
    score = run.scores.filter(file=BY_BOTH, method="toy", region="")["score"].item()
    for phrase in (
        AWKWARD_TITLE,
        f"12 works accepted as by {ARTIST}",
        "neither supports nor",
        f"{score:.2f}",
        CAVEAT,
    ):
        assert phrase in paragraph
    assert "images/" not in paragraph


def test_sentences_call_works_by_their_titles_and_keep_the_file_where_titles_are_shared(run):
    sentence = f"{BY_MASTER}, {BY_BOTH}, old/{BY_MASTER} and {UNLISTED}."
    assert disclose(run, None).with_titles(sentence) == (
        f"“Secret road”, “{AWKWARD_TITLE}” ({BY_BOTH}), old/{BY_MASTER} and {UNLISTED}."
    )


def test_the_catalogues_spellings_and_the_size_seen_are_told(run, page):
    assert f"{ARTIST} autograph 12" in words(parts(page, "table", "spellings")[0])
    assert "toy saw it at no more than 517 × 388 pixels; the photograph has 560 × 420." in words(page)


def test_a_painting_found_within_a_surround_is_outlined(run, page, tmp_path):
    corners = Outline(((20, 30), (500, 10), (520, 400), (10, 380)))
    framed = replace(run.record.photographs[BY_MASTER], surround="found", corners=corners)
    copy = restocked(
        run, tmp_path, without(run, []), photographs=run.record.photographs | {BY_MASTER: framed}
    )
    assert '<polygon class="painting"' not in page
    assert '<polygon class="painting" points="20,30 500,10 520,400 10,380"/>' in render_report(
        copy, BY_MASTER
    )


def test_labels_keep_outside_neighbouring_outlines_and_off_each_other():
    boxes = [Box(100 + 60 * n, 200, 60, 80) for n in range(5)] + [Box(100, 200, 60, 80)]
    placed = labelled({str(n): Outline.of(box) for n, box in enumerate(boxes)}, Box(0, 0, 500, 500), 0.028)
    centres = 500 * np.array([each.at for each in placed])
    assert pdist(centres).min() >= 28
    for (x, y), box in zip(centres, boxes, strict=True):
        assert not (100 < x < 400 and 200 < y < 280)
        assert box.left - 15 < x < box.left + 75


def test_a_label_lies_in_its_own_outline_rather_than_in_a_neighbours():
    halves = {"1": Outline.of(Box(0, 0, 250, 500)), "2": Outline.of(Box(250, 0, 250, 500))}
    assert [each.at[0] < 0.5 for each in labelled(halves, Box(0, 0, 500, 500), 0.028)] == [True, False]


def test_the_audit_names_the_files_that_a_finding_does_not(page):
    assert f"taken as questioned. See {UNLISTED}." in words(page)


def test_a_control_is_shown_with_its_known_artist(page):
    assert f"Control · accepted attribution: Workshop of {ARTIST}" in card_of(page, CONTROL)


def test_a_finding_stands_beside_its_own_work_and_a_study_wide_one_beside_all(run, tmp_path):
    findings = [
        Finding("genre", (BY_MASTER, BY_BOTH), message="It is odd."),
        Finding("confound", (), message="The files tell."),
    ]
    page = render_report(restocked(run, tmp_path, without(run, []), findings=findings))
    assert "The files tell. It is odd. See “Secret road”" in card_of(page, BY_MASTER)
    assert "The files tell." in card_of(page, BY_BOTH)
    assert "It is odd." not in card_of(page, CONTROL)
    audit = words(parts(page, "section", "trust")[0])
    assert "The files tell. Genres that no autograph work shares It is odd." in audit


def test_each_passage_is_cut_from_its_own_place_in_its_own_work(run, page):
    [chapter] = [each for each in parts(page, "section", "chapter") if SECOND_PHOTOGRAPH in words(each)]
    pictures = re.findall(r'base64,([^"]*)" alt="(?:Passage|A passage)', chapter)
    places = [
        place
        for passage in sorted(run.passages[SECOND_PHOTOGRAPH], key=lambda passage: not passage.region)
        for place in [(SECOND_PHOTOGRAPH, passage.box)]
        + [(match.file, match.box) for match in passage.autograph + passage.comparative]
    ]
    titles = {entry.file: entry.title for entry in run.record.entries}
    assert len(places) == 25
    assert chapter.partition("Region by region")[2].partition("Where the work")[0].count("<img") == 5
    for picture, (file, box) in zip(pictures, places, strict=True):
        preview = run.preview(file)
        whole = Box(0, 0, *preview.shape[1::-1])
        expected = preview[
            Box(*rescale(np.array([box]), run.record.photographs[file].frame, whole)[0]).slices
        ]
        shown = Image.open(io.BytesIO(base64.b64decode(picture))).resize(expected.shape[1::-1])
        assert np.abs(np.asarray(shown, float) - expected).mean() < 6
        assert titles[file] in words(chapter)


def test_the_plot_has_a_dot_at_each_reference_works_held_out_score(run, page):
    dots = re.findall(r'<circle class="(\w+)" cx="([\d.]+)%', parts(page, "g", "references-1")[0])
    rows = run.scores.filter(pl.col("role").is_in(["autograph", "comparative"]), method="toy")
    assert sorted(dots) == sorted(
        (role, f"{100 * score:.2f}") for role, score in rows["role", "score"].rows()
    )


def test_works_on_the_wrong_side_are_named_and_stand_in_when_none_is_questioned(run, tmp_path):
    others = [entry.file for entry in run.record.entries if not entry.is_reference]
    copy = restocked(run, tmp_path, without(run, others), findings=[], changes=None)
    astray = (pl.col("file") == "images/master-03.jpg") & (pl.col("method") == "toy")
    scores = copy.scores.with_columns(score=pl.when(astray).then(0.01).otherwise("score"))
    copy.store.write("scores.parquet", as_parquet(scores))
    page = render_report(Run(copy.results, copy.id))
    assert "No work is in question" in words(page)
    assert "(simulated, no. 3)" in words(parts(page, "section", "chapter")[0])
    assert f"(simulated, no. 3) {ARTIST} toy 0.01" in words(parts(page, "section", "trust")[0])


def test_the_study_is_measured_as_in_metrics_json(run, page):
    trust = words(parts(page, "section", "trust")[0])
    for method, metrics in run.metrics.items():
        works, patches = metrics["works"], metrics["patches"]
        assert (
            "{} {:.0%} {:.0%} to {:.0%}".format(method, works["accuracy"], *works["intervals"]["accuracy"])
            in trust
        )
        assert "Autograph works {tp} {fn} Comparative works {fp} {tn}".format(**works["confusion"]) in trust
        assert "{count:,} patches {accuracy:.2f} {precision:.2f} {sensitivity:.2f}".format(**patches) in trust
        assert "A & B 4 {accuracy:.0%}".format(**metrics["source_left_out"]["A & B"]) in trust


def test_changes_since_the_last_run_are_told(run, page, small_run):
    told = words(parts(page, "section", "changes")[0])
    assert f"({BY_WORKSHOP}) was removed." in told
    assert "The setting toy.ridge went from 0.001 to 0.05." in told
    move = next(move for move in run.record.changes.moves if move.file in (BY_BOTH, BY_MASTER))
    assert f"toy {move.score_before:.2f} {move.score:.2f}" in told
    assert "This is the first run" in words(small_run.store.read("report.html").decode())


def test_a_new_photograph_hides_no_new_attribution_and_a_move_too_small_to_show_is_not_listed(run):
    record, file = run.record, "images/master-01.jpg"
    entries = [
        replace(e, artist="X", role="comparative") if e.file == file else e for e in record.catalogue.entries
    ]
    before = record.model_copy(
        update={
            "catalogue": replace(record.catalogue, entries=entries),
            "inputs": record.inputs | {file: "0"},
        }
    )
    changes = input_changes(before, record.settings, record)
    assert [change.kind for change in changes] == ["replaced", "reattributed"]
    assert all("(simulated, no. 1)" in str(change) for change in changes)
    assert moves(*(run.scores.with_columns(score=score) for score in (0.826, 0.834))) == []


def test_the_printed_command_asks_for_the_same_study(small_run):
    [command] = parts(render_report(small_run), "p", "study")
    _, _, collection, *options = shlex.split(words(command).replace("\\", ""))
    pairs = list(zip(options[::2], options[1::2], strict=True))
    given = {name: [value for each, value in pairs if each == f"--{name}"] for name in ("method", "set")}
    study = small_run.record.settings
    request = Request(
        collection=collection,
        out=study.out,
        artist=dict(pairs)["--artist"],
        seed=dict(pairs)["--seed"],
        methods=given["method"],
        settings=given["set"],
    )
    assert read_study(request) == study
    assert "toy.ridge=0.001" in given["set"]


def test_the_methods_paragraph_says_what_was_done(run, small_run, tmp_path, monkeypatch):
    def paragraph(run):
        return words(parts(render_report(run), "p", "methods")[0])

    monkeypatch.setattr(likelihood, "THRESHOLD", 77)
    for phrase in (
        "12 works by",
        "11 comparative",
        "3-fold",
        "8 for toy, 2 for overlapping",
        "at most 1/77",
        "scored again yellowed, cleaned",
    ):
        assert phrase in paragraph(run)
    assert "leave-one-work-out" in paragraph(small_run)
    assert "published protocol" not in paragraph(small_run)

    settings = small_run.record.settings.model_copy(update={"methods": {"toy": {"protocol": "paper"}}})
    by_paper = paragraph(restocked(small_run, tmp_path, without(small_run, []), settings=settings))
    assert "The published protocol was followed" in by_paper
    assert "random halves" not in by_paper


@pytest.mark.parametrize("name", [BY_BOTH, "inv. 7", AWKWARD_TITLE, "anna-again.png"])
def test_one_work_is_found_by_file_work_or_title_with_all_its_photographs(run, name):
    page = render_report(run, name)
    assert len(parts(page, "section", "chapter")) == 2
    assert all("one of 2 photographs" in card_of(page, file) for file in (BY_BOTH, SECOND_PHOTOGRAPH))


@pytest.mark.parametrize("name", ["Nobody", "", CONTROL])
def test_any_other_name_is_refused_with_the_choices(run, name):
    with pytest.raises(BadInput, match=rf'No questioned work is named .*"{BY_MASTER}" \(Secret road\)'):
        render_report(run, name)


def test_a_report_on_one_work_names_no_other_and_no_address(run, page):
    secrets = ["secret-", "Secret", "A speck", "questioned-master", "questioned-workshop", "questioned works"]
    secrets += [run.record.inputs[file] for file in OTHERS if file != CONSIGNED] + ["attributed to"]
    secrets += [run.record.settings.collection, run.record.settings.out]
    alone = render_report(run, BY_BOTH)
    assert [secret for secret in secrets if secret not in page] == []
    assert [secret for secret in secrets if secret in alone] == []


def test_another_entry_for_the_same_painting_has_a_report_of_its_own(run):
    assert run.record.works[CONSIGNED] == run.record.works[BY_BOTH]
    alone = words(render_report(run, "consigned by lord secret"))
    assert "A secret-12" in alone
    assert [
        each for each in ("Inv. 7", "Anna", BY_BOTH, SECOND_PHOTOGRAPH, "· one of") if each in alone
    ] == []


def test_a_work_with_no_title_is_found_by_the_name_that_the_report_shows(run, page):
    assert "<cite>secret-stray</cite>" in page
    assert UNLISTED in render_report(run, "secret-stray")


@pytest.mark.slow
def test_a_report_on_one_work_from_a_bucket_gives_no_address_and_no_history(run, bucket):
    collection, stored = open_store(run.record.settings.collection), open_store(f"{bucket}/collection")
    for key in collection.list():
        stored.write(key, collection.read(key))
    for _ in range(2):
        later = run_study(stored.address, f"{bucket}/results", folds=2)
    secrets = [bucket.removeprefix("s3://"), "s3:", later.record.changes.since, "Secret", "secret-"]
    whole, alone = render_report(later), render_report(later, "Inv. 7")
    assert [secret for secret in secrets if secret not in whole or secret in alone] == []


def test_a_report_on_one_work_is_the_same_bytes_as_if_there_were_no_other(run, tmp_path):
    record, hidden = run.record, (*OTHERS, BY_WORKSHOP)
    lone = restocked(
        run,
        tmp_path,
        without(run, OTHERS),
        findings=[finding for finding in record.findings if not set(finding.files) & set(hidden)],
        changes=None,
        settings=record.settings.model_copy(update={"collection": "elsewhere", "out": "elsewhere"}),
        steps={},
        timings={},
    )
    assert render_report(lone, BY_BOTH) == render_report(run, BY_BOTH)


def test_a_work_that_no_method_could_score_gets_a_report_that_says_why(run):
    page = render_report(run, THUMBNAIL)
    assert "is not scored by toy: it reaches" in card_of(page, THUMBNAIL)
    assert not parts(page, "section", "chapter")


def test_a_picture_that_will_not_compress_keeps_to_its_share_of_the_page(run, tmp_path):
    copy, noise = restocked(run, tmp_path, without(run, [])), io.BytesIO()
    grains = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    Image.fromarray(grains).resize((600, 600)).save(noise, "JPEG", quality=95)
    copy.kept.write(run.record.photographs[BY_BOTH].key + ".jpg", noise.getvalue())
    album = Album(copy)
    picture = album.ask(BY_BOTH, 600)
    album.develop()
    assert len(base64.b64decode(picture.uri.partition(",")[2])) <= BYTES_A_PIXEL * 600**2


def test_a_thousand_references_and_a_hundred_questioned_works_make_a_bounded_page(run, tmp_path, monkeypatch):
    references = [entry.file for entry in run.record.entries if entry.is_reference]
    sources = {file: file for file in references}
    sources |= {f"more/{n}.jpg": references[n % len(references)] for n in range(1000 - len(references))}
    sources |= {f"asked/{n}.jpg": BY_MASTER for n in range(100)}
    findings = [Finding("genre", ("asked/0.jpg",), message=f"Remark {n}.") for n in range(5000)]
    large, reads, read = restocked(run, tmp_path, sources, findings=findings, changes=None), [], Folder.read
    monkeypatch.setattr(Folder, "read", lambda self, key: reads.append(key) or read(self, key))
    page = render_report(large)
    assert len(parts(page, "article")) == 100
    assert len(parts(page, "section", "chapter")) == MOST_CHAPTERS
    assert len(page.encode()) < 10_000_000
    assert len(reads) < 150
    assert "Remark 4999." not in page
