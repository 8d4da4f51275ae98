"""How far each stage has got, and how long it has still to go."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypedDict

from pinxit import progress

SETTLING_SECONDS = 5  # before a rate is trusted


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.0f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 100 else f"{seconds:.0f} s"


class StageRow(TypedDict):
    stage: str
    done: int
    total: int
    left: str  # such as "about 3 minutes left"; empty until that can be told


@dataclass
class Pace:
    """One stage's progress. The times are in seconds."""

    stage: str
    total: int
    began: float
    elapsed: float = 0
    done: int = 0
    fits: dict[int, float] = field(default_factory=dict)  # how far along each thread's fit is

    @property
    def left(self) -> float:
        """The time still needed at the rate so far. 0 if it is too early to tell."""
        done = self.done + sum(list(self.fits.values()))
        is_known = done and self.elapsed >= SETTLING_SECONDS
        return self.elapsed * max(self.total - done, 0) / done if is_known else 0

    @property
    def row(self) -> StageRow:
        left = f"about {duration(self.left)} left" if self.left else ""
        return StageRow(stage=self.stage, done=self.done, total=self.total, left=left)


@dataclass
class Timeline:
    """A listener that keeps the pace of every stage begun."""

    clock: Callable[[], float] = time.monotonic
    paces: list[Pace] = field(default_factory=list)

    def hear(self, event: progress.Event) -> None:
        if isinstance(event, progress.Begun):
            self.paces.append(Pace(event.stage, event.total, self.clock()))
        elif self.paces:
            pace = self.paces[-1]
            pace.elapsed = self.clock() - pace.began
            if isinstance(event, progress.Training):
                pace.fits[threading.get_ident()] = event.fraction % 1
            else:
                pace.done += 1

    @property
    def rows(self) -> list[StageRow]:
        return [pace.row for pace in self.paces]
