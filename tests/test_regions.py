import math

import pytest

from made_catalogues import TWO, as_csv, as_xlsx, problem, read
from pinxit.catalogue.regions import Outlines, read_regions
from pinxit.errors import BadInput
from pinxit.geometry import Box, Outline

TRIANGLE = Outline(((10, 20), (300, 20), (150, 400)))


def drawn(points, name="head"):
    return read(TWO, regions=as_csv([("file", "region", "points"), ("a.jpg", name, points)]))


def circle(count):
    turns = [2 * math.pi * step / count for step in range(count)]
    return " ".join(f"{9000 + 9000 * math.cos(t):.0f},{9000 + 9000 * math.sin(t):.0f}" for t in turns)


@pytest.mark.parametrize(
    "points",
    [
        "10,20 300,20 150,400",
        " 10.2, 19.8;  300, 20;\n150, 400 ",
        "[(10, 20), (300, 20), (150, 400)]",
        "10,20 300,20 300,20 150,400 10,20",
    ],
)
def test_points_are_an_outline_however_they_are_typed(points):
    catalogue = drawn(points)
    assert (catalogue.problems, catalogue.entries[0].regions) == ((), {"head": TRIANGLE})


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ("1,1 9,9 1,1", "fewer than three"),
        ("0,0 5,5 9,9", "enclose nothing"),
        ("0,0 9,9 9,0 0,9", "crosses itself"),
        ("0,0 5,5 10,10 10,0 5,5 0,10", "crosses itself"),
        ("0,0 90,0 20,20 0,90", "one points inwards"),
        ("10,5,20,5 30,5,20,5 30,5,40,5", "not pairs"),
        ("0,0 9,0 9", "not pairs"),
        ("0,0 9,0 -9,9", "out of range"),
        (circle(1001), "more than 1,000"),
        ("", "no outline"),
    ],
    ids=lambda text: text[:20],
)
def test_points_that_outline_nothing_are_named(points, cause):
    line = problem(drawn(points, "crop"))
    assert line.startswith("regions.csv, row 2: ") and cause in line


@pytest.mark.parametrize(
    ("points", "count"), [("0,0 90,0 20,20 0,90", 4), (circle(1000), 1000)], ids=["dart", "circle"]
)
def test_a_region_may_be_concave_or_have_a_thousand_points(points, count):
    assert len(drawn(points).entries[0].regions["head"].points) == count


def test_a_row_has_a_box_or_points():
    rows = (
        'file,region,left,top,width,height,points\na.jpg,crop,1,2,3,4,\nb.jpg,crop,{},"10,20 300,20 150,400"'
    )
    crops = [entry.crop for entry in read(TWO, regions=rows.format(",,,")).entries]
    assert crops == [Outline.of(Box(1, 2, 3, 4)), TRIANGLE]
    assert "both a box and points" in problem(read(TWO, regions=rows.format("1,2,3,4")))
    assert 'no column "height"' in problem(read(TWO, regions="file,region,left,top,width\na.jpg,crop,1,2,3"))


@pytest.mark.parametrize("name", ["heads.csv", "heads.xlsx"])
def test_loose_photographs_get_their_outlines_by_file_name(tmp_path, name):
    named = [("images\\ROSA.jpg", "head"), ("x.jpg", "exclude"), ("b/x.jpg", "crop"), ("other.jpg", "head")]
    rows = [("file", "region", "points"), *[(*row, "10,20 300,20 150,400") for row in named]]
    (tmp_path / name).write_bytes(as_xlsx(rows) if name.endswith("xlsx") else as_csv(rows).encode())
    assert read_regions(tmp_path / name, ["/new/rosa.jpg", "a/x.jpg", "s3://c/b/x.jpg", "bare.jpg"]) == {
        "/new/rosa.jpg": Outlines(regions={"head": TRIANGLE}),
        "a/x.jpg": Outlines(excludes=(TRIANGLE,)),
        "s3://c/b/x.jpg": Outlines(crop=TRIANGLE),
        "bare.jpg": Outlines(),
    }
    for files, cause in [(["a/rosa.jpg", "b/rosa.jpg"], "cannot be told"), (["bare.jpg"], "No row")]:
        with pytest.raises(BadInput, match=cause):
            read_regions(tmp_path / name, files)
    with pytest.raises(BadInput, match="is not a file"):
        read_regions(tmp_path / "absent.csv", ["rosa.jpg"])
