"""What is to be served or deployed, checked before any server is asked. Imports no Prefect."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pinxit.flows.names import ANY

from pinxit.errors import BadInput
from pinxit.settings.request import Request
from pinxit.settings.study import read_study


@dataclass(frozen=True)
class Served:
    name: str
    request: Request | None  # None leaves the collection to the form, and schedules nothing


@dataclass(frozen=True)
class Plan:
    studies: list[Served]
    refresh_minutes: float
    quiet_seconds: float
    regress_cron: str
    timezone: str
    webhook: str = field(repr=False)

    def __post_init__(self) -> None:
        if self.timezone not in available_timezones():
            raise BadInput(f'There is no time zone "{self.timezone}". Write it like Europe/Amsterdam.')
        if self.webhook and not _is_web_address(self.webhook):
            # It is a secret, so it is not repeated.
            raise BadInput("The webhook is not an http:// or https:// address.")


def _is_web_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and address.isprintable()


def served_studies(requests: Sequence[Request]) -> list[Served]:
    """Only the place of the results is settled now. study.toml is read anew by every run."""
    studies = [read_study(request) for request in requests]
    for name, count in Counter(study.name for study in studies).items():
        if count > 1:
            raise BadInput(f'Two studies would both be called "{name}". Rename one of their folders.')
    return [
        Served(study.name, request.model_copy(update={"out": study.out}))
        for request, study in zip(requests, studies, strict=True)
    ] or [Served(ANY, None)]
