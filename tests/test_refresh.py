import threading
import time

from pinxit.runs.uploads import settles


def test_a_finished_upload_is_waited_out_and_an_old_one_is_not(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"whole")
    written = time.time()
    assert settles(str(tmp_path), "", quiet=0.3)
    assert time.time() - written > 0.25
    started = time.time()
    assert settles(str(tmp_path), "", quiet=0.25)
    assert time.time() - started < 0.25


def test_a_file_that_keeps_growing_is_passed_over_but_results_beside_it_do_not_count(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "a.jpg").write_bytes(b"whole")
    (growing := tmp_path / "results" / "b.tif").touch()
    over = threading.Event()

    def upload():
        with growing.open("ab", buffering=0) as file:
            while not over.wait(0.005):
                file.write(b"more")

    (thread := threading.Thread(target=upload)).start()
    try:
        assert not settles(str(tmp_path), "", quiet=0.3)
        assert settles(str(tmp_path), str(growing.parent), quiet=0.3)
    finally:
        over.set()
        thread.join()
