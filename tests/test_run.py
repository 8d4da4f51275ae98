import csv
import io
import json
import os
import shutil
from unittest.mock import Mock

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps

from benchmarks.props import round_frame
from made_collection import (
    ARTIST,
    BY_BOTH,
    BY_MASTER,
    BY_WORKSHOP,
    MASTERS_PART,
    WORKSHOP,
    WORKSHOPS_PART,
)
from pinxit.demo.painter import paint
from pinxit.errors import BadInput, Failure
from pinxit.geometry import Box, shared_area
from pinxit.results import heatmap_key, open_run
from pinxit.scoring import score
from studies import edit_catalogue, run_study

FIRST, SECOND = "images/master-01.jpg", "images/master-02.jpg"


def row(run, file, region=""):
    return run.scores.filter(file=file, region=region).row(0, named=True)


def computed(run):
    return {stage: run.record.steps[stage]["computed"] for stage in ("ingest", "tile", "fit")}


def findings(run, kind):
    return [finding for finding in run.record.findings if finding.kind == kind]


def boxes_of(run, file):
    return run.patches.filter(file=file).select(Box._fields).to_numpy()


@pytest.fixture
def again(demo_paintings, small_run, tmp_path):
    """A copy of the demo's paintings, and a function that runs it over a copy of the shared run's results."""
    folder = shutil.copytree(demo_paintings, tmp_path / "collection")
    out = shutil.copytree(small_run.results.address, tmp_path / "results")
    return folder, lambda **request: run_study(folder, out, **request)


def test_a_run_holds_the_files_and_columns_of_the_contract(small_run):
    assert json.loads(small_run.results.read("latest.json")) == {"run": f"runs/{small_run.id}"}
    files = small_run.store.list()
    assert {"scores.csv", "scores.parquet", "patches.parquet", "metrics.json", "run.json", "report.html"} < {
        *files
    }
    assert heatmap_key(BY_BOTH, "toy", ".png") in files
    header = small_run.store.read("scores.csv").decode().splitlines()[0]
    assert (
        header
        == "file,work,artist,role,method,region,score,ci_low,ci_high,verdict,note,likelihood_ratio,rival"
    )
    assert small_run.patches.columns == ["file", "method", "left", "top", "width", "height", "probability"]
    assert small_run.metrics["toy"]["works"]["count"] == 24
    assert computed(small_run) == {"ingest": 27, "tile": 27 + 3 * 7, "fit": 1 + 24 + 8}


def test_the_score_is_the_mean_of_the_patches(small_run):
    means = small_run.patches.group_by("file").agg(pl.col("probability").mean())
    both = small_run.scores.filter(region="").join(means, on="file")
    assert len(both) == 27
    np.testing.assert_allclose(both["score"], both["probability"], atol=1e-6)
    assert (both["ci_low"] < both["score"]).all() and (both["score"] < both["ci_high"]).all()


def test_the_mixed_work_shows_its_two_hands_in_the_right_places(small_run):
    boxes, probabilities = boxes_of(small_run, BY_BOTH), small_run.patches.filter(file=BY_BOTH)["probability"]
    masters, workshops = (
        shared_area(boxes, part) == boxes[:, 2:].prod(axis=1) for part in (MASTERS_PART, WORKSHOPS_PART)
    )
    assert probabilities.filter(masters).mean() > 0.7 > 0.3 > probabilities.filter(workshops).mean()
    assert row(small_run, BY_BOTH, "Master's part")["verdict"] == "consistent"
    assert row(small_run, BY_BOTH, "Workshop's part")["verdict"] == "inconsistent"
    assert row(small_run, BY_BOTH)["verdict"] == "inconclusive"


def test_a_verdict_names_its_alternative_and_where_the_work_stands(small_run):
    note = row(small_run, BY_MASTER)["note"]
    assert note.startswith(f"Consistent with {ARTIST} rather than 12 workshop pieces; no copy was compared.")
    assert "13 times as likely" in note
    assert row(small_run, BY_MASTER)["rival"] == "workshop"
    assert "higher than 12 of 12 comparative works" in note
    assert "cannot tell the master" not in note
    assert row(small_run, BY_WORKSHOP)["verdict"] == "inconsistent"


def test_with_no_workshop_piece_a_verdict_says_what_it_cannot_tell(again):
    folder, run = again
    edit_catalogue(folder, {f"images/workshop-{n:02}.jpg": {"artist": "Titian"} for n in range(1, 13)})
    second = run()
    assert "consistent" not in second.scores["verdict"] and row(second, BY_MASTER)["verdict"] == "resembles"
    assert "cannot tell the master from the workshop" in row(second, BY_MASTER)["note"]
    assert findings(second, "reach")[0].facts["lacking"] == 9


def test_a_region_too_small_to_judge_says_so(small_run):
    speck = row(small_run, BY_MASTER, "A speck")
    assert (speck["score"], speck["verdict"]) == (None, "inconclusive")
    assert "too small" in speck["note"]


def test_tiles_are_parquet_with_a_row_each(small_run):
    tiles = [key for key in small_run.results.list("cache/tile") if key.endswith(".parquet")]
    rows = [pq.read_metadata(io.BytesIO(small_run.results.read(key))).num_rows for key in tiles]
    assert len(rows) == 27 + 3 * 7 and set(small_run.patches["file"].unique_counts()) == set(rows)


def test_a_second_run_computes_nothing_though_the_collection_has_moved(again, small_run):
    second = again[1]()
    assert computed(second) == {"ingest": 0, "tile": 0, "fit": 0}
    assert second.scores.equals(small_run.scores)
    assert (second.record.changes.inputs, second.record.changes.moves) == ([], [])
    assert open_run(second.results.address).id == second.id


def test_a_new_questioned_work_costs_one_ingest_and_no_fit(again):
    folder, run = again
    Image.fromarray(paint(77, "master", (500, 430))).save(folder / "new.png")
    second = run()
    assert computed(second) == {"ingest": 1, "tile": 1 + 7, "fit": 0}
    assert row(second, "new.png")["role"] == "questioned"
    assert findings(second, "unlisted")[0].files == ("new.png",)
    assert [*map(str, second.record.changes.inputs)] == ["new.png was added as a questioned work."]


def test_a_setting_of_the_fit_reuses_the_tiles_and_another_does_not(again):
    assert computed(again[1](settings=["toy.ridge=0.1"])) == {"ingest": 0, "tile": 0, "fit": 33}
    assert computed(again[1](settings=["toy.tile=48"])) == {"ingest": 0, "tile": 27 + 3 * 7, "fit": 33}


def test_a_held_out_works_pixels_do_not_reach_its_model(again, small_run):
    folder, run = again
    run()
    before = (folder / FIRST).stat()
    Image.fromarray(paint(78, "workshop", (560, 420))).save(folder / FIRST, quality=92)
    os.utime(folder / FIRST, ns=(before.st_atime_ns, before.st_mtime_ns))
    second = run()
    old, new = (each.record.methods["toy"].models for each in (small_run, second))
    assert old[f"fold without {FIRST}"] == new[f"fold without {FIRST}"]
    assert old["final model"] != new["final model"]
    assert row(second, FIRST)["score"] < 0.5
    assert second.record.changes.moves[0].file == FIRST


def test_a_works_own_label_does_not_move_its_score(again, small_run):
    folder, run = again
    edit_catalogue(folder, {FIRST: {"artist": WORKSHOP}})
    relabelled = row(run(), FIRST)
    assert relabelled["score"] == row(small_run, FIRST)["score"]
    assert relabelled["verdict"] == row(small_run, FIRST)["verdict"]


def test_a_control_is_never_trained_on_and_a_skipped_file_is_never_read(again):
    folder, run = again
    (folder / SECOND).write_bytes(b"an X-ray in some other format")
    edit_catalogue(folder, {FIRST: {"use": "control"}, SECOND: {"use": "skip"}})
    second = run()
    assert (row(second, FIRST)["role"], row(second, FIRST)["artist"]) == ("control", ARTIST)
    assert SECOND not in second.scores["file"]
    assert second.metrics["toy"]["works"]["count"] == 22


def test_a_crop_replaces_the_whole_and_an_excluded_part_is_in_no_patch(again):
    folder, run = again
    crop, repair = Box(40, 20, 480, 380), Box(200, 150, 61, 33)
    with (folder / "regions.csv").open("a") as file:
        csv.writer(file).writerows([(BY_WORKSHOP, "crop", *crop), (BY_WORKSHOP, "exclude", *repair)])
    boxes = boxes_of(run(), BY_WORKSHOP)
    assert (shared_area(boxes, crop) == boxes[:, 2:].prod(axis=1)).all()
    assert tuple(boxes[0, :2]) == crop[:2]
    assert not shared_area(boxes, repair).any()


def test_the_ground_round_an_oval_is_in_no_patch(again):
    folder, run = again
    y, x = np.mgrid[-1:1:460j, -1:1:560j]
    oval = x**2 + y**2 < 0.95
    pixels = np.where(oval[..., None], paint(79, "master", (560, 460)), 255).astype(np.uint8)
    Image.fromarray(pixels).save(folder / "oval.jpg", quality=92)
    boxes = boxes_of(run(), "oval.jpg")
    assert len(boxes) > 40
    assert all(oval[Box(*box).slices].all() for box in boxes)


def test_a_thumbnail_is_left_out_and_does_not_degrade_the_study(again):
    folder, run = again
    Image.open(folder / FIRST).resize((140, 105)).save(folder / FIRST)
    second = run()
    assert second.record.methods["toy"].scale.step == 448
    assert findings(second, "low-resolution")[0].files == (FIRST,)
    assert (row(second, FIRST)["score"], row(second, FIRST)["verdict"]) == (None, "inconclusive")


def photograph_again(folder, file, name):
    pixels = np.asarray(Image.open(folder / file))[10:-14, 18:-8] * np.array([1.0, 0.95, 0.85])
    Image.fromarray(pixels.astype(np.uint8)).save(folder / name, quality=95)


def test_a_second_photograph_stays_in_its_works_fold(again):
    folder, run = again
    photograph_again(folder, FIRST, "other.jpg")
    edit_catalogue(folder, added=[{"file": "other.jpg", "artist": ARTIST}])
    second = run()
    assert row(second, "other.jpg")["work"] == row(second, FIRST)["work"]
    assert set(findings(second, "same-work")[0].files) == {FIRST, "other.jpg"}
    assert second.metrics["toy"]["works"]["count"] == 24
    assert computed(second)["ingest"] == computed(second)["tile"] == 1


def test_two_photographs_of_one_painting_with_different_labels_stop_the_run(again, small_run):
    folder, run = again
    photograph_again(folder, FIRST, "other.jpg")
    edit_catalogue(folder, added=[{"file": "other.jpg", "artist": WORKSHOP}])
    with pytest.raises(BadInput, match=f"{FIRST} and other.jpg show the same painting"):
        run()
    assert open_run(str(folder.parent / "results")).id == small_run.id


def test_a_questioned_photograph_of_a_reference_is_scored_without_it(again, small_run):
    folder, run = again
    shutil.copy(folder / FIRST, folder / "twin.jpg")
    second = run()
    assert row(second, "twin.jpg")["score"] == row(small_run, FIRST)["score"]
    assert findings(second, "same-composition")[0].files == ("twin.jpg", FIRST)
    assert computed(second)["fit"] == 0


def test_photographs_of_one_work_that_disagree_leave_it_inconclusive(again):
    folder, run = again
    edit_catalogue(folder, {BY_MASTER: {"work": "one"}, BY_WORKSHOP: {"work": "one"}})
    both = run().scores.filter(work="one")
    assert both["verdict"].to_list() == ["inconclusive"] * 4  # with the two regions
    assert both["note"].str.contains("photographs disagree").all()


def test_sources_that_follow_the_label_withhold_every_verdict_they_could_explain(again):
    folder, run = again
    sources = {f"images/master-{n:02}.jpg": {"source": "Museum"} for n in range(1, 13)}
    edit_catalogue(folder, sources | {BY_MASTER: {"source": "Museum"}})
    second = run()
    assert "source" in findings(second, "confound")[0].message
    assert set(second.scores.filter(file=BY_MASTER)["verdict"]) == {"inconclusive"}
    assert "could alone explain" in row(second, BY_MASTER)["note"]


def test_a_failed_control_leads_the_findings_and_withholds_the_verdict_that_it_undermines(again):
    folder, run = again
    Image.fromarray(paint(81, "master", (560, 420))).save(folder / "control.jpg", quality=92)
    edit_catalogue(folder, added=[{"file": "control.jpg", "artist": "Leonardo", "use": "control"}])
    second = run()
    assert findings(second, "control-failed")[0].files == ("control.jpg",)
    assert [row(second, file)["verdict"] for file in (BY_MASTER, BY_WORKSHOP)] == [
        "inconclusive",
        "inconsistent",
    ]
    assert score(second.results.address, folder / BY_MASTER).scores["verdict"].item() == "inconclusive"


def test_a_work_of_another_period_gets_no_verdict_either_way(again):
    folder, run = again
    late = {f"images/master-{n:02}.jpg": {"date": str(1508 + n)} for n in range(1, 13)}
    edit_catalogue(folder, late | {BY_WORKSHOP: {"date": "1502–3"}, BY_MASTER: {"date": "c. 1521"}})
    second = run()
    assert [finding.files for finding in findings(second, "date")] == [(BY_WORKSHOP,)]
    assert [row(second, file)["verdict"] for file in (BY_MASTER, BY_WORKSHOP)] == [
        "consistent",
        "inconclusive",
    ]


def test_a_photograph_whose_edge_is_unsure_takes_no_verdict_from_a_clean_one(again):
    folder, run = again
    hung = round_frame(np.asarray(Image.open(folder / BY_MASTER), np.float32), np.random.default_rng(1))
    Image.fromarray(hung.astype(np.uint8)).save(folder / "round.png")
    second = run()
    assert "Give it a crop" in row(second, "round.png")["note"] and not second.record.details
    assert row(second, BY_MASTER)["verdict"] == "consistent"


def test_a_close_up_is_a_region_of_its_whole(again):
    folder, run = again
    Image.open(folder / BY_MASTER).crop((140, 120, 500, 390)).resize((720, 540)).save(folder / "close.png")
    second = run()
    detail = second.record.details["close.png"]
    assert (
        detail.whole == BY_MASTER
        and np.abs(np.subtract(detail.outline.bounds, (140, 120, 360, 270))).max() < 6
    )
    assert row(second, BY_MASTER, "detail close.png")["score"] > 0.5
    assert (
        row(second, BY_MASTER)["verdict"] == "consistent"
        and "is judged there" in row(second, "close.png")["note"]
    )


def test_the_part_by_a_second_hand_differs_and_with_no_regions_it_is_outlined(again, small_run):
    parts = {each["region"]: each for each in small_run.parts.to_dicts()}
    assert (parts["Workshop's part"]["verdict"], parts["Sky"]["verdict"]) == ("differs", "inconclusive")
    assert parts["Workshop's part"]["ci_high"] < 0 and "restoration" in parts["Workshop's part"]["note"]
    folder, run = again
    (folder / "regions.csv").unlink()
    assert {area.file for area in run().areas} == {BY_BOTH}


def test_each_questioned_work_is_scored_again_seven_ways(small_run):
    survival = small_run.survival.filter(file=BY_MASTER, region="")
    assert survival["alteration"].n_unique() == survival["score"].n_unique() == 7 and survival["holds"].all()


def test_accuracy_is_given_with_each_source_left_out(again):
    folder, run = again
    files = [f"images/{hand}-{n:02}.jpg" for hand in ("master", "workshop") for n in range(1, 5)]
    edit_catalogue(folder, {file: {"source": "Museum"} for file in files})
    left_out = run().metrics["toy"]["source_left_out"]
    assert {name: entry["count"] for name, entry in left_out.items()} == {"Museum": 8, "simulated": 16}
    assert left_out["Museum"]["accuracy"] >= 0.75


def test_a_foreign_genre_and_a_size_of_the_wrong_shape_are_flagged(again):
    folder, run = again
    sized = {"genre": "Portrait", "height_cm": "100", "width_cm": "50"}
    edit_catalogue(folder, {FIRST: {"genre": "landscape"}, BY_MASTER: sized, BY_BOTH: {"genre": "Landscape"}})
    second = run()
    assert [f.files for f in findings(second, "genre") + findings(second, "size-mismatch")] == [
        (BY_MASTER,)
    ] * 2


@pytest.mark.parametrize("tone", ["white", "#ffe2b0"])
def test_a_black_and_white_or_sepia_photograph_among_colour_ones_gets_no_verdict(again, tone):
    folder, run = again
    for file in (BY_MASTER, BY_WORKSHOP):
        ImageOps.colorize(Image.open(folder / file).convert("L"), "black", tone).save(
            folder / file, quality=92
        )
    second = run()
    assert [finding.files for finding in findings(second, "monochrome")] == [(BY_MASTER,), (BY_WORKSHOP,)]
    assert set(second.scores.filter(pl.col("file").is_in([BY_MASTER, BY_WORKSHOP]))["verdict"]) == {
        "inconclusive"
    }


def test_a_side_that_is_all_in_black_and_white_is_a_confound(again):
    folder, run = again
    for file in folder.glob("images/workshop-*"):
        Image.open(file).convert("L").convert("RGB").save(file, quality=92)
    assert "lack of colour" in findings(run(), "confound")[0].message


def test_among_black_and_white_photographs_it_is_one_in_colour_that_gets_no_verdict(again):
    folder, run = again
    for file in {*folder.glob("images/*")} - {folder / BY_MASTER}:
        Image.open(file).convert("L").save(file, quality=92)
    second = run()
    assert "It is in colour, unlike most" in row(second, BY_MASTER)["note"]
    assert row(second, BY_WORKSHOP)["verdict"] == "inconsistent"


def test_users_text_stays_text_in_a_spreadsheet_and_in_keys(again):
    folder, run = again
    name = "=cmd|' Cézanne, Äpfel (détail) #1?.JPG"
    Image.fromarray(paint(80, "master", (500, 430))).save(folder / name)
    second = run()
    cells = [row["file"] for row in csv.DictReader(io.StringIO(second.store.read("scores.csv").decode()))]
    assert f"'{name}" in cells
    assert name in second.scores["file"]
    assert heatmap_key(name, "toy", ".png").startswith("heatmaps/cmd-cezanne-apfel-detail-1-")


def test_all_problems_are_told_at_once(again):
    folder, run = again
    (folder / FIRST).unlink()
    (folder / SECOND).write_bytes((folder / SECOND).read_bytes()[:20_000])
    with (folder / "regions.csv").open("a") as file:
        file.write(f"{BY_WORKSHOP},Head,500,0,100,100\n")
    with pytest.raises(BadInput) as raised:
        run()
    missing, cut_short, off_the_edge = raised.value.args
    assert FIRST in missing and SECOND in cut_short and "runs off the photograph" in off_the_edge


def test_a_photograph_that_could_not_be_opened_once_is_tried_again(small_collection, tmp_path, monkeypatch):
    with monkeypatch.context() as outage, pytest.raises(BadInput, match="Input/output error"):
        outage.setattr(
            "pinxit.photographs.decode.open_scan", Mock(side_effect=OSError(5, "Input/output error"))
        )
        run_study(small_collection, tmp_path / "results")
    assert computed(run_study(small_collection, tmp_path / "results"))["ingest"] == 9


def test_fewer_than_two_works_a_side_is_refused(small_collection, tmp_path):
    edit_catalogue(small_collection, {FIRST: {"use": "skip"}, SECOND: {"use": "control"}})
    with pytest.raises(BadInput, match="has 1 autograph work, and needs at least two"):
        run_study(small_collection, tmp_path / "results")


def test_results_written_among_the_photographs_are_not_taken_for_paintings(small_collection):
    first = run_study(small_collection, small_collection / "results")
    assert run_study(small_collection, small_collection / "other").scores.equals(first.scores)


def test_a_run_that_fails_leaves_the_pointer_alone(again, small_run, monkeypatch):
    def fail(run):
        raise Failure("the disk is full")

    monkeypatch.setattr("pinxit.stages.publish.render_report", fail)
    with pytest.raises(Failure):
        again[1]()
    assert open_run(str(again[0].parent / "results")).id == small_run.id
