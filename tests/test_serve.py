"""One `pinxit serve`, on MinIO, through a study's life. The tests build on each other, in order."""

import json
import re
import signal
import sys
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from pinxit.flows.names import RUN_LABEL
from playwright.sync_api import expect, sync_playwright

from pinxit.demo.collection import ARTIST, BY_BOTH, BY_MASTER
from pinxit.results import open_run
from pinxit.storage.addresses import open_store
from servers import free_port, is_listening, program, running
from studies import edit_catalogue, pinxit
from unattended import FINAL, PINXIT, Api, environment, soon, toy_collection, webhook

pytestmark = pytest.mark.slow

NAME, SECRET = "poplars-master-of-the-poplars", "hush-hush-token"
AWKWARD_REGION = "**a** | <b>b</b> [c](d) www.e.example f@g.example"
HELD_BACK = ["images/master-04.jpg", "images/workshop-04.jpg", BY_MASTER]


@pytest.fixture(scope="module")
def served(minio, tmp_path_factory):
    folder, port, bucket = tmp_path_factory.mktemp("serve"), free_port(), f"serve-{uuid4().hex}"
    local = toy_collection(folder / "poplars", works_a_side=4)
    (local / "regions.csv").write_text(
        f"file,region,left,top,width,height\n{BY_BOTH},{AWKWARD_REGION},0,0,200,200\n"
    )
    rows = (local / "works.csv").read_text().splitlines(keepends=True)
    (local / "works.csv").write_text("".join(row for row in rows if not row.startswith(tuple(HELD_BACK))))
    minio.create_bucket(Bucket=bucket)
    collection, out = open_store(f"s3://{bucket}/poplars"), f"s3://{bucket}/results"
    for key in open_store(str(local)).list().keys() - HELD_BACK:
        collection.write(key, (local / key).read_bytes())
    (folder / "flows").mkdir()
    for own in ("flows/__init__.py", "tasks.py"):
        (folder / own).write_text("raise SystemExit('a file of the user was imported')")

    env, log = environment(PREFECT_HOME=folder), folder / "serve.log"
    command = [PINXIT, "serve", collection.address, "--out", out, "--port", port]
    command += ["--refresh-every", 0.2, "--quiet-for", 1, "--regress-at", "0 0 29 2 *"]
    with (
        webhook() as (hook, calls),
        running(command, log, cwd=folder, env=env | {"PINXIT_WEBHOOK": f"{hook}/{SECRET}"}) as process,
    ):
        soon(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        api = Api(f"http://127.0.0.1:{port}/api")
        yield SimpleNamespace(**locals())


def schedule(served, action):
    refresh = served.api.get(f"/deployments/name/refresh/{NAME}")
    served.api.http.post(f"/deployments/{refresh['id']}/{action}_deployment").raise_for_status()


def idle(served):
    soon(lambda: not served.api.runs("refresh", state={"type": {"any_": ["PENDING", "RUNNING"]}}))


def upload(served, file, source=None):
    served.collection.write(file, (served.local / (source or file)).read_bytes())


def published(served, count):
    """The latest run, once a refresh has published that many."""
    done = soon(
        lambda: served.api.runs("refresh", state={"name": {"any_": ["Completed", "Failed"]}})[count - 1 :]
    )
    assert done[0]["state_name"] == "Completed", done[0]["state"]["message"]
    return done[0], open_run(served.out).record


def test_the_schedule_picks_up_a_questioned_work_for_one_ingest_and_no_fit(served):
    published(served, 1)
    upload(served, BY_MASTER)
    flow_run, record = published(served, 2)
    schedule(served, "pause")
    assert flow_run["auto_scheduled"]
    assert [record.steps[stage]["computed"] for stage in ("ingest", "tile", "fit")] == [1, 1, 0]
    assert f"{BY_MASTER} was added as a questioned work." in served.api.logs(flow_run)


def test_a_row_whose_photograph_is_yet_to_come_is_passed_over_and_refreshes_never_overlap(served):
    idle(served)
    before = open_run(served.out).id
    edit_catalogue(served.local, added=[{"file": HELD_BACK[0], "artist": ARTIST}])
    upload(served, "works.csv")
    started = [served.api.start(f"refresh/{NAME}").json()["id"] for _ in range(2)]
    states = {run["state_name"]: run["state"]["message"] for run in map(served.api.ended, started)}
    assert states.keys() == {"Waiting", "Cancelled"}
    assert HELD_BACK[0] in states["Waiting"]
    assert open_run(served.out).id == before


def test_an_event_picks_up_a_reference_work_for_one_ingest_and_its_own_tiles(served):
    schedule(served, "resume")
    refresh = served.api.get(f"/deployments/name/refresh/{NAME}")
    served.api.http.delete(f"/deployments/{refresh['id']}/schedules/{refresh['schedules'][0]['id']}")
    idle(served)
    upload(served, HELD_BACK[0])
    event = {
        "event": "pinxit.collection.changed",
        "resource": {"prefect.resource.id": f"pinxit.settings.study.{NAME}"},
    }
    event |= {"id": str(uuid4()), "occurred": datetime.now(UTC).isoformat()}
    served.api.http.post("/events", json=[event]).raise_for_status()
    flow_run, record = published(served, 3)
    assert not flow_run["auto_scheduled"]
    assert [record.steps[stage]["computed"] for stage in ("ingest", "tile")] == [1, 1]
    assert record.changes.moves
    assert re.search(
        "(?s)What changed.*was added as an autograph work.*What moved", served.api.page(flow_run)
    )


def test_a_refresh_of_an_unchanged_study_reads_no_photograph_and_writes_nothing(served):
    results = open_store(served.out)
    before = results.list()
    flow_run = served.api.run(f"refresh/{NAME}")
    assert flow_run["state_name"] == "Unchanged"
    assert not served.api.find("task_runs", flow_runs={"id": {"any_": [flow_run["id"]]}})
    assert results.list() == before


def test_a_curator_starts_a_run_from_the_form_and_reads_its_page_and_report(served):
    api, strangers = served.api, []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        context = browser.new_context(viewport={"width": 1400, "height": 1100})
        context.route(
            lambda url: not url.startswith(api.root),
            lambda to: (strangers.append(to.request.url), to.abort()),
        )
        page = context.new_page()
        page.set_default_timeout(90_000)
        deployment = api.get(f"/deployments/name/attribute/{NAME}")
        page.goto(f"{api.root}/deployments/deployment/{deployment['id']}/run")
        page.get_by_label("Folds").fill("2")
        expect(page.get_by_text("By default each work is left out in turn.")).to_be_visible()
        page.get_by_text("Select", exact=True).click()
        page.get_by_role("option", name="toy").click()
        page.keyboard.press("Escape")
        page.screenshot(path=served.folder / "form.png")
        page.get_by_role("button", name="Submit").click()
        page.get_by_role("button", name="View run").wait_for()
        flow_run = api.ended(api.runs("attribute")[0]["id"])
        assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
        assert flow_run["parameters"]["request"]["methods"] == ["toy"]
        run = open_run(flow_run["labels"][RUN_LABEL])  # a refresh may already have published a later one
        assert run.record.settings.folds == 2

        page.goto(f"{api.root}/runs/flow-run/{flow_run['id']}?tab=Artifacts")
        page.get_by_text("Scores, heatmaps and the report").click()
        row = page.get_by_role("row").filter(has_text=BY_MASTER)
        assert f"{run.scores.filter(file=BY_MASTER)['score'].item():.2f}" in row.inner_text()
        expect(page.get_by_role("cell", name=AWKWARD_REGION, exact=True)).to_be_visible()
        assert page.locator("td :is(a, b, strong)").count() == 0
        heatmaps = page.locator("img[src^='data:']")
        expect(heatmaps).to_have_count(3, timeout=20_000)  # the page is drawn piece by piece
        for heatmap in heatmaps.all():
            expect(heatmap).to_have_js_property("naturalWidth", 1000)
        page.get_by_role("heading", name="Heatmaps").evaluate("heading => heading.scrollIntoView()")
        page.screenshot(path=served.folder / "page.png")
        with page.expect_response(re.compile("/reports/")) as opened:
            page.get_by_role("link", name="Open the report").click()
        assert opened.value.status == 200
        assert httpx.get(opened.value.url).content == run.store.read("report.html")
        page.wait_for_load_state()
        page.screenshot(path=served.folder / "report.png")
    assert not strangers


def test_the_score_form_scores_a_new_photograph(served):
    flow_run = served.api.run(f"score/{NAME}", images=[str(served.local / HELD_BACK[1])])
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    assert re.search(r"(?s)workshop\\-04.*\| toy \| 0\\\.\d\d .*data:image", served.api.page(flow_run))


def test_a_form_cannot_send_results_elsewhere_or_take_a_password(served):
    request = {"collection": served.collection.address}
    for deployment, parameters in [
        ("attribute", {"request": request}),
        ("attribute", {"request": request | {"out": f"{served.out}-2"}}),
        ("attribute", {"request": request | {"out": served.out, "artist": "Another"}}),
        ("score", {"images": [f"s3://key:{SECRET}@{served.bucket}/a.jpg"]}),
        ("regress", {"results": str(served.folder)}),
    ]:
        assert served.api.start(f"{deployment}/{NAME}", **parameters).status_code == 409


def test_a_regress_that_cannot_finish_tells_the_webhook_why_with_no_traceback(served):
    flow_run = served.api.run(f"regress/{NAME}")
    assert flow_run["state_name"] == "Failed"
    assert "Traceback" not in served.api.logs(flow_run)
    [call] = soon(lambda: served.calls)
    assert re.search("could not finish. No run .* has been accepted", call["text"])
    assert call["page"].startswith(served.api.root) and call["page"].endswith(flow_run["id"])


def test_regress_passes_on_an_unchanged_study_to_which_a_work_was_added(served):
    served.calls.clear()
    assert pinxit("accept", served.out, env=served.env).returncode == 0
    upload(served, HELD_BACK[1])
    before = open_store(served.out).list()
    flow_run = served.api.run(f"regress/{NAME}")
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    assert open_store(served.out).list() == before


def test_changed_preprocessing_fails_the_command_and_calls_the_webhook(served):
    done = pinxit("regress", served.out, env=served.env | {"BLUR_PHOTOGRAPHS": "1"})
    assert done.returncode == 1
    assert re.search(r"images/master-0\d.jpg, by toy, went from", done.stderr)
    assert "Traceback" not in done.stderr
    assert len(served.api.runs("regress", state={"name": {"any_": ["Regressed"]}})) == 1  # the same server
    [call] = soon(lambda: served.calls)
    assert call["files"] and all(file in done.stderr for file in call["files"])


def test_a_swapped_reference_fails_the_flow_and_is_named_to_the_webhook(served):
    served.calls.clear()
    upload(served, "images/workshop-02.jpg", HELD_BACK[1])
    flow_run = served.api.run(f"regress/{NAME}")
    assert (flow_run["state_type"], flow_run["state_name"]) == ("FAILED", "Regressed")
    assert "images/workshop-02.jpg" in flow_run["state"]["message"]
    [call] = soon(lambda: served.calls)
    assert "The comparative photograph images/workshop-02.jpg has been replaced." in call["text"]


def test_the_same_definitions_run_on_a_work_pool(served):
    env = served.env | {"PREFECT_API_URL": served.api.url, "PREFECT_HOME": str(served.folder / "worker")}
    env |= {"DO_NOT_TRACK": "1", "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false"}
    done = pinxit("deploy", "--pool", "museum", "--out", f"s3://{served.bucket}/pooled", env=env)
    assert done.returncode == 0, done.stderr
    worker = [
        sys.executable,
        "-P",
        "-m",
        "prefect",
        "worker",
        "start",
        "--type",
        "process",
        "--pool",
        "museum",
    ]
    started = served.api.start(
        "attribute/any-collection", request={"collection": str(served.local), "folds": 2}
    )
    for file in HELD_BACK[1:]:
        (served.local / file).unlink()
    with running(worker, served.folder / "worker.log", env=env, cwd=served.folder):
        flow_run = served.api.ended(started.raise_for_status().json()["id"])
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    assert open_run(f"s3://{served.bucket}/pooled/{NAME}").record.settings.folds == 2


def test_other_sites_cannot_use_the_server_from_a_browser(served):
    for headers in ({"Origin": "https://other.example"}, {"Host": "other.example"}):
        assert served.api.http.get("/health", headers=headers).status_code == 403


def test_no_secret_reaches_the_history_and_stopping_leaves_nothing_running(served):
    runs = served.api.find("flow_runs")
    assert all(run["state_type"] in (*FINAL, "SCHEDULED") for run in runs)
    served.process.send_signal(signal.SIGTERM)
    assert served.process.wait(60) == 0
    assert not is_listening(served.port)
    assert "Traceback" not in served.log.read_text()
    written = [served.log, *(path for path in (served.folder / ".pinxit").iterdir() if path.is_file())]
    everything = json.dumps(runs).encode() + b"".join(path.read_bytes() for path in written)
    for secret in (SECRET, served.env["AWS_SECRET_ACCESS_KEY"], served.env["AWS_ACCESS_KEY_ID"]):
        assert secret.encode() not in everything
