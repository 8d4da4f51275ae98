"""The names by which flows, automations and the server know each other's doings."""

TAG = "pinxit"  # on every flow run, beside its study's name
RUN_LABEL = "pinxit.run"  # on a flow run: the address of the run whose report it links to
REPORTS_URL = "PINXIT_REPORTS_URL"  # the variable that says where the server serves reports, if it does

CHANGED = "pinxit.collection.changed"  # the event that starts a refresh
REFRESHED = "pinxit.settings.study.refreshed"
REGRESSED = "pinxit.settings.study.regressed"


def resource_id(study_name: str) -> str:
    return f"pinxit.settings.study.{study_name}"
