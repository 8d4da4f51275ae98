from pinxit.results import open_run
from pinxit.settings.request import Request
from servers import wait_for
from studies import run_study
from unattended import toy_collection


def test_the_flow_has_a_row_for_each_stage_and_publishes_what_run_study_does(prefect_api, tmp_path):
    from pinxit.flows.attribute import attribute
    from prefect import get_client

    collection = toy_collection(tmp_path / "collection")
    state = attribute(Request(collection=str(collection), out=str(tmp_path / "flow")), return_state=True)
    by_flow, by_function = open_run(state.result()), run_study(collection, tmp_path / "function")
    assert by_flow.scores.equals(by_function.scores) and by_flow.patches.equals(by_function.patches)
    assert (by_flow.record.findings, by_flow.record.steps) == (
        by_function.record.findings,
        by_function.record.steps,
    )
    assert by_flow.store.list().keys() == by_function.store.list().keys()

    def stages():
        with get_client(sync_client=True) as client:
            tasks = [
                task
                for task in client.read_task_runs()
                if task.flow_run_id == state.state_details.flow_run_id
            ]
        return {task.name.split()[0] for task in tasks}

    assert wait_for(
        lambda: stages() >= {"ingest", "tile", "train", "predict", "aggregate", "draw", "publish"}, 30, 0.5
    )
