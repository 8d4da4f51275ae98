from dataclasses import dataclass, field

import pytest

from pinxit.runs import uploads
from pinxit.runs.uploads import MOST_WAITS, seconds_since_change, settles
from pinxit.storage.store import Stored

YEAR = 365 * 86400


@dataclass
class Upload:
    """Stands in for the clock, and for a collection into which a file comes at each of `arrivals`."""

    arrivals: list[float] = field(default_factory=list)
    misdated: float = 0  # how far ahead the first file's date is
    now: float = 0

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def listing(self, collection, out):
        dates = [
            at + (self.misdated if n == 0 else 0) for n, at in enumerate(self.arrivals) if at <= self.now
        ]
        return {str(number): Stored(str(number), 1, "", at) for number, at in enumerate(dates)}


@pytest.fixture
def upload(monkeypatch):
    monkeypatch.setattr(uploads, "time", upload := Upload())
    monkeypatch.setattr(uploads, "list_collection", upload.listing)
    return upload


@pytest.mark.parametrize(("arrivals", "waited"), [([-61], 0), ([-20], 40), ([-20, 30], 90)])
def test_an_upload_is_over_once_it_has_been_quiet(upload, arrivals, waited):
    upload.arrivals = arrivals
    assert settles("", "", quiet=60)
    assert upload.now == waited


def test_files_that_keep_coming_are_given_up_on(upload):
    upload.arrivals = list(range(0, 1000, 10))
    assert not settles("", "", quiet=60)
    assert upload.now == 60 * MOST_WAITS


def test_a_file_dated_in_the_future_does_not_keep_a_collection_new(upload):
    upload.arrivals, upload.misdated = [-9000, -5000], YEAR
    assert seconds_since_change("", "") == 5000
    assert settles("", "", quiet=60) and upload.now == 0


def test_results_written_among_the_photographs_are_no_upload(tmp_path, monkeypatch):
    (tmp_path / "results").mkdir()
    (tmp_path / "a.jpg").write_bytes(b"whole")

    def write_more(seconds):
        with (tmp_path / "results" / "latest.json").open("ab") as file:
            file.write(b"more")

    monkeypatch.setattr(uploads, "time", clock := Upload(now=(tmp_path / "a.jpg").stat().st_mtime))
    monkeypatch.setattr(clock, "sleep", write_more)
    assert not settles(str(tmp_path), "", quiet=60)
    assert settles(str(tmp_path), str(tmp_path / "results"), quiet=60)
