"""One `pinxit serve`, on MinIO. Each test begins with the same collection, and one published run of it.

A deployment's run costs a process, so a flow is called in this one where it is the flow that is under test.
"""

import os
import re
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import httpx
import psutil
import pytest
from pinxit.deployments.plan import Plan, Served
from pinxit.flows.names import TAG
from playwright.sync_api import expect
from typer.testing import CliRunner

from made_collection import ARTIST, BY_BOTH, BY_MASTER, BY_WORKSHOP
from pinxit.cli.main import app
from pinxit.results import open_run
from pinxit.runs.acceptance import accept
from pinxit.settings.request import Request
from pinxit.storage.addresses import open_store
from pinxit.storage.store import concurrently
from servers import running
from studies import pinxit, run_study
from unattended import PINXIT, Api, chromium, environment, soon, toy_collection, webhook

pytestmark = pytest.mark.slow

NAME, SECRET = "poplars-master-of-the-poplars", "hush-hush-token"
AWKWARD_REGION = "**a** | <b>b</b> [c](d) www.e.example f@g.example"
LONG_NAME = "questioned/RP_T_1948_1234_Madonna_and_Child_with_Saint_John_recto_after_cleaning_2019.jpg"
AUTOGRAPH, COMPARATIVE = "images/master-03.jpg", "images/workshop-03.jpg"
HELD_BACK = (AUTOGRAPH, COMPARATIVE, BY_MASTER, BY_WORKSHOP)


@pytest.fixture(scope="module")
def serving(minio, prefect_api, tmp_path_factory):
    """The command, in a folder with its own flows/ and tasks.py. It joins this process's local server."""
    folder, bucket = tmp_path_factory.mktemp("serve"), f"serve-{uuid4().hex}"
    local = toy_collection(folder / "poplars")
    (local / "regions.csv").write_text(
        f"file,region,left,top,width,height\n{BY_BOTH},{AWKWARD_REGION},0,0,200,200\n"
    )
    rows = (local / "works.csv").read_text().splitlines(keepends=True)
    (local / "works.csv").write_text("".join(row for row in rows if not row.startswith(HELD_BACK)))
    files = {key: (local / key).read_bytes() for key in open_store(local).list() if key not in HELD_BACK}
    minio.create_bucket(Bucket=bucket)
    collection, out = open_store(f"s3://{bucket}/poplars"), f"s3://{bucket}/results"
    concurrently(lambda key: collection.write(key, files[key]), files)
    (folder / "flows").mkdir()
    for own in ("flows/mine.py", "tasks.py"):
        (folder / own).write_text("raise SystemExit('a file of the user was imported')")

    home, log, api = Path(os.environ["PREFECT_HOME"]), folder / "serve.log", Api(prefect_api)
    env, request = environment(PREFECT_HOME=home.parent), Request(collection=collection.address, out=out)
    command = [PINXIT, "serve", collection.address, "--out", out]
    command += ["--refresh-every", 1e6, "--quiet-for", 0, "--regress-at", "0 0 29 2 *"]
    with (
        webhook() as hook,
        running(command, log, cwd=folder, env=env | {"PINXIT_WEBHOOK": f"{hook.url}/{SECRET}"}) as process,
    ):
        soon(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield SimpleNamespace(**locals())
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert "Traceback" not in log.read_text()
    written = [log, *(path for path in home.iterdir() if path.is_file() and path.name != "password")]
    everything = b"".join(path.read_bytes() for path in written)
    for secret in (SECRET, api.password, env["AWS_SECRET_ACCESS_KEY"], env["AWS_ACCESS_KEY_ID"]):
        assert secret.encode() not in everything


@pytest.fixture
def served(serving):
    """With the collection as it was at first, and a run of it that is not accepted."""
    collection, listing = serving.collection, serving.collection.list()
    for key in listing.keys() - serving.files:
        collection.delete(key)
    for key, content in serving.files.items():
        if collection.read(key) != content:
            collection.write(key, content)
    open_store(serving.out).delete("accepted.json")
    serving.first = run_study(collection.address, serving.out)
    serving.hook.calls.clear()
    return serving


def upload(served, file, source=None):
    served.collection.write(file, (served.local / (source or file)).read_bytes())


def list_autograph(served):
    served.collection.write("works.csv", served.files["works.csv"] + f"{AUTOGRAPH},{ARTIST}\n".encode())


def called(served, flow, *arguments, study=NAME):
    """The run of a flow that is called here, once its log has reached the server."""
    from pkgutil import resolve_name

    from prefect import tags
    from prefect.logging.handlers import APILogHandler

    with tags(TAG, study):
        state = resolve_name(f"pinxit.flows.{flow}:{flow}")(*arguments, return_state=True)
    APILogHandler().flush()
    return served.api.get(f"/flow_runs/{state.state_details.flow_run_id}")


def refreshed_by(served, action):
    """The next refresh to begin, once it has published."""
    since = {"start_time": {"after_": datetime.now(UTC).isoformat()}}
    action()
    flow_run = served.api.ended(soon(lambda: served.api.runs("refresh", **since))[0]["id"])
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    return flow_run, open_run(served.out).record


def test_only_its_owner_gets_in_and_serve_says_how(serving):
    api, file = serving.api, serving.home / "password"
    assert f"The password is in {file}." in serving.log.read_text()
    assert file.read_text().strip() == api.password
    assert (file.stat().st_mode & 0o077, serving.home.stat().st_mode & 0o077) == (0, 0)
    for auth in (None, ("pinxit", ""), ("pinxit", "wrong")):
        for path in ("api/deployments/filter", "api/events"):
            assert httpx.post(f"{api.root}/{path}", auth=auth).status_code == 401
        assert httpx.get(f"{api.root}/reports/{uuid4()}", auth=auth).status_code == 401
    for headers in ({"Origin": "https://other.example"}, {"Host": "other.example"}):
        assert api.http.get("/health", headers=headers).status_code == 403


def test_the_schedule_picks_up_a_questioned_work_for_one_ingest_and_no_fit(served):
    refresh = served.api.get(f"/deployments/name/refresh/{NAME}")
    [schedule] = refresh["schedules"]
    assert schedule["schedule"]["interval"] == 60e6
    upload(served, BY_MASTER)

    def bring_forward():
        due = schedule["schedule"] | {"anchor_date": (datetime.now(UTC) + timedelta(seconds=4)).isoformat()}
        path = f"/deployments/{refresh['id']}"
        served.api.http.patch(f"{path}/schedules/{schedule['id']}", json={"schedule": due}).raise_for_status()
        served.api.http.post(f"{path}/schedule", json={"max_runs": 1, "min_runs": 1}).raise_for_status()

    flow_run, record = refreshed_by(served, bring_forward)
    assert flow_run["auto_scheduled"] and flow_run["name"].startswith(NAME)
    assert [record.steps[stage]["computed"] for stage in ("ingest", "tile", "fit")] == [1, 1 + 7, 0]
    assert f"{BY_MASTER} was added as a questioned work." in "\n".join(served.api.logs(flow_run))


def test_the_event_of_the_docs_picks_up_a_reference_work_and_refreshes_never_overlap(served):
    upload(served, AUTOGRAPH)
    list_autograph(served)
    docs = (Path(__file__).parents[1] / "docs" / "operating.md").read_text()
    emit = re.search(r"prefect event emit .*", docs)[0].replace("raphael-raphael", NAME).split()

    def tell_and_start_another():
        subprocess.run([sys.executable, "-m", *emit], check=True)
        soon(lambda: served.api.runs("refresh", state={"type": {"any_": ["PENDING", "RUNNING"]}}))
        assert served.api.run(f"refresh/{NAME}")["state_name"] == "Cancelled"

    flow_run, record = refreshed_by(served, tell_and_start_another)
    assert [record.steps[stage]["computed"] for stage in ("ingest", "tile")] == [1, 1]
    assert re.search(
        "(?s)What changed.*was added as an autograph work.*What moved", served.api.page(flow_run)
    )


def test_a_refresh_with_nothing_new_or_with_a_row_ahead_of_its_photograph_says_why_it_did_nothing(served):
    before = open_store(served.out).list()
    flow_run = called(served, "refresh", served.request, 0)
    assert flow_run["state_name"] == "Unchanged"
    assert not served.api.find("task_runs", flow_runs={"id": {"any_": [flow_run["id"]]}})
    list_autograph(served)
    flow_run = called(served, "refresh", served.request, 0)
    assert flow_run["state_name"] == "Waiting"
    assert AUTOGRAPH in flow_run["state"]["message"].splitlines()[0]
    assert served.api.logs(flow_run)[1:] == [flow_run["state"]["message"]]
    assert open_store(served.out).list() == before


def test_a_curator_signs_in_starts_a_run_from_the_form_and_reads_its_log_page_and_report(served):
    api = served.api
    upload(served, LONG_NAME, BY_MASTER)
    with chromium() as page:
        page.goto(f"{api.root}/sign-in#{api.password}")
        page.get_by_text(NAME).first.wait_for()
        deployment = api.get(f"/deployments/name/attribute/{NAME}")
        page.goto(f"{api.root}/deployments/deployment/{deployment['id']}/run")
        page.get_by_label("Folds").fill("2")
        page.get_by_text("Select", exact=True).click()
        expect(page.get_by_role("option", name="window-cnn: the Veronese paper")).to_be_visible()
        page.get_by_role("option", name="toy").click()
        page.keyboard.press("Escape")
        page.screenshot(path=served.folder / "form.png")
        with page.expect_response(re.compile("create_flow_run")) as created:
            page.get_by_role("button", name="Submit").click()
        flow_run = api.ended(created.value.json()["id"])
        assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
        assert flow_run["name"].startswith(NAME)
        run = open_run(served.out)
        assert (run.record.settings.folds, flow_run["parameters"]["request"]["methods"]) == (2, ["toy"])

        link = f"{api.root}/reports/{flow_run['id']}"
        logs = soon(lambda: link in "".join(logs := api.logs(flow_run)) and logs)
        assert "Reading photographs: 1 step." in logs and not any("Finished in" in log for log in logs)
        assert len(logs) < 15
        assert re.search(f"{LONG_NAME}: .* by toy.*\nOpen the report: {link}", "\n".join(logs))

        page.goto(f"{api.root}/runs/flow-run/{flow_run['id']}?tab=Artifacts")
        page.get_by_text("Scores, heatmaps and the report").click()
        row = page.get_by_role("row").filter(has_text=LONG_NAME)
        assert f"{run.scores.filter(file=LONG_NAME)['score'].item():.2f}" in row.inner_text()
        expect(page.get_by_role("cell", name=AWKWARD_REGION)).to_be_visible()
        assert page.locator("td :is(a, b, strong)").count() == 0
        heatmaps = page.locator("a > img[src^='data:']")
        expect(heatmaps).to_have_count(2)  # the page is drawn piece by piece
        page.screenshot(path=served.folder / "page.png")
        assert page.get_by_test_id("markdown-display").evaluate(
            "card => card.scrollWidth <= card.clientWidth"
        )
        assert heatmaps.first.bounding_box()["width"] > 450
        heatmaps.first.scroll_into_view_if_needed()
        page.screenshot(path=served.folder / "heatmap.png")
        heatmaps.first.click()
        page.wait_for_function("document.contentType == 'image/png'")
        page.go_back()
        page.get_by_role("link", name="Open the report").click()
        expect(page).to_have_title(re.compile(ARTIST))
        assert api.http.get(link).content == run.store.read("report.html")


def test_the_score_form_takes_a_name_a_quoted_path_an_empty_row_and_two_on_a_line_each(served):
    upload(served, "new/second.jpg", BY_MASTER)
    typed = ["second.jpg", None, f'"{served.local / COMPARATIVE}"\n{served.local / AUTOGRAPH}\n']
    flow_run = served.api.run(f"score/{NAME}", images=typed)
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    page = served.api.page(flow_run)
    assert page.count("| toy |") == 3 and all(name in page for name in ("second", "workshop", "master"))
    figure = served.api.root + re.search(r"\]\((/reports/[^)]*\.png)\)", page)[1]
    assert served.api.http.get(figure).content.startswith(b"\x89PNG")


def test_a_form_cannot_send_results_elsewhere_or_take_a_password(serving):
    request = {"collection": serving.collection.address}
    for deployment, parameters in [
        ("attribute", {"request": request}),
        ("attribute", {"request": request | {"out": f"{serving.out}-2"}}),
        ("attribute", {"request": request | {"out": serving.out, "artist": "Another"}}),
        ("regress", {"results": str(serving.folder)}),
        ("score", {"images": [f"a.jpg\ns3://key:a/{SECRET}@{serving.bucket}/a.jpg"]}),
    ]:
        refused = serving.api.start(f"{deployment}/{NAME}", **parameters)
        assert refused.status_code == 409
    assert "no key or password" in refused.text and SECRET not in refused.text


def test_retry_after_a_kill_finishes_the_run_and_redoes_nothing(served):
    cache = open_store(served.out).inside("cache")
    request = served.request.model_dump(exclude_defaults=True) | {
        "settings": ["toy.ridge=0.01\nseed=7", None]
    }
    earlier = cache.list("fit")
    run = served.api.start(f"attribute/{NAME}", request=request).json()
    soon(lambda: any(key.endswith(".json") for key in cache.list("fit").keys() - earlier), pause=0.3)
    for child in psutil.Process(served.process.pid).children():
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    assert served.api.ended(run["id"])["state_name"] == "Crashed"
    finished = {key: file for key, file in cache.list().items() if key.startswith("fit/") and ".json" in key}
    assert open_run(served.out).id == served.first.id

    retry = {"state": {"type": "SCHEDULED", "name": "AwaitingRetry"}, "force": True}  # as the button does
    served.api.http.post(f"/flow_runs/{run['id']}/set_state", json=retry).raise_for_status()
    assert served.api.ended(run["id"])["state_name"] == "Completed"
    assert open_run(served.out).record.settings.seed == 7
    assert finished.items() <= cache.list().items()


def test_regress_passes_on_an_unchanged_study_to_which_a_work_was_added(served):
    accept(served.out)
    upload(served, BY_MASTER)
    before = open_store(served.out).list()
    flow_run = called(served, "regress", served.out)
    assert flow_run["state_name"] == "Completed", flow_run["state"]["message"]
    assert open_store(served.out).list() == before


def test_a_regression_fails_the_command_reason_first_and_is_posted_until_the_webhook_takes_it(served):
    accept(served.out)
    upload(served, "images/workshop-02.jpg", COMPARATIVE)
    served.hook.answers += [None, 503]
    done = pinxit("regress", served.out, env=served.env)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.rstrip().endswith(f"accept it: pinxit accept {served.out}")
    reason = "The comparative photograph images/workshop-02.jpg has been replaced."
    flow_run = served.api.runs("regress")[-1]
    assert (flow_run["state_type"], flow_run["state_name"]) == ("FAILED", "Regressed")
    assert flow_run["state"]["message"].startswith(reason) and served.api.logs(flow_run)[-1].startswith(
        reason
    )

    soon(lambda: len(served.hook.calls) == 3)
    assert served.api.ended(served.api.runs("notify")[-1]["id"])["state_name"] == "Completed"
    hung, refused, taken = served.hook.calls
    assert hung == refused == taken
    assert reason in taken["text"] and "images/workshop-02.jpg" in taken["files"]


def test_a_check_or_a_refresh_that_cannot_finish_tells_the_webhook_why_and_the_refresh_only_once(served):
    earlier = len(served.api.runs("notify"))
    served.collection.write("study.toml", b"artist = Nobody")
    refreshes = [called(served, "refresh", served.request, 0) for _ in range(2)]
    check = called(served, "regress", served.out)
    assert {run["state_name"] for run in (*refreshes, check)} == {"Failed"}
    assert "Traceback" not in "".join(served.api.logs(check))
    soon(lambda: len(served.hook.calls) == 2)
    of_refresh, of_check = sorted(served.hook.calls, key=lambda call: call["text"])
    assert of_refresh["text"].startswith(f"The refresh of {NAME} could not finish. study.toml")
    assert re.search("check .* could not finish. No run .* has been accepted", of_check["text"])
    assert of_check["page"].startswith(served.api.root) and of_check["page"].endswith(check["id"])
    assert len(served.api.runs("notify")) == earlier + 2


def test_the_server_posts_by_itself_for_a_pool_with_no_worker_and_a_webhook_can_be_removed(served):
    from pinxit.deployments.applying import deploy

    def deploy_with(hook):
        deploy(Plan([Served("pooled", served.request)], 1e6, 0, "0 0 29 2 *", "UTC", hook), "museum")
        names = [automation["name"] for automation in served.api.find("automations")]
        return [name for name in names if "pooled" in name and "webhook" in name]

    assert deploy_with(served.hook.url)
    called(served, "regress", served.out, study="pooled")
    [call] = soon(lambda: served.hook.calls)
    assert call["study"] == "pooled"
    assert not deploy_with("")
    assert served.api.http.get("/deployments/name/notify/pooled").status_code == 404


def test_prune_says_that_a_bucket_which_keeps_versions_frees_no_room(served):
    prune = ["prune", served.out, "--dry-run"]
    assert "lifecycle" not in CliRunner().invoke(app, prune).output
    served.minio.put_bucket_versioning(Bucket=served.bucket, VersioningConfiguration={"Status": "Enabled"})
    assert "no room is freed until a lifecycle rule" in CliRunner().invoke(app, prune).output
