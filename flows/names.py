"""The names by which flows, automations and the server know each other's doings."""

TAG = "pinxit"  # on every flow run, beside its study's name
ANY = "any-collection"  # in place of a study's name, where the form asks for the collection
RUN_KEY = "pinxit.run"  # in a flow run's artifact: the address of the run whose report it links to
HEATMAPS_KEY = "pinxit.heatmaps"  # and of the folder whose heatmaps/ it links to
REPORTS_URL = "PINXIT_REPORTS_URL"  # the variable that says where the server serves reports, if it does

CHANGED = "pinxit.collection.changed"  # the event that starts a refresh
REFRESHED = "pinxit.study.refreshed"
REGRESSED = "pinxit.study.regressed"


def resource_id(study_name: str) -> str:
    return f"pinxit.study.{study_name}"


def webhook_block(study_name: str) -> str:
    """The name of the Prefect block that holds a study's webhook. Prefect allows only ASCII."""
    return f"pinxit-{study_name}".encode("punycode").decode().strip("-")
