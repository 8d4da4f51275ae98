"""Progress bars, and an early word on how long the training will take."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from pinxit import progress

SETTLING_SECONDS = 5  # before a rate is trusted
WARMING_SECONDS = 20  # before it is announced: a GPU spends the first of them compiling
LONG_SECONDS = 600  # of training, beyond which --folds is worth a mention


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.0f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 100 else f"{seconds:.0f} s"


class Bars:
    def __init__(self) -> None:
        self.bars = Progress(
            TextColumn("{task.description:<26}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[left]}"),
            console=Console(stderr=True),
            refresh_per_second=2,
        )
        self.bar: TaskID | None = None
        self.fits: dict[int, float] = {}  # how far along each thread's fit is
        self.advised = False

    def hear(self, event: progress.Event) -> None:
        if isinstance(event, progress.Begun):
            self.bar, self.fits, self.advised = (
                self.bars.add_task(event.stage, total=event.total, left=""),
                {},
                False,
            )
        elif self.bar is not None:
            if isinstance(event, progress.Training):
                self.fits[threading.get_ident()] = event.fraction % 1
            else:
                self.bars.advance(self.bar)
            self._estimate(self.bar)

    def _estimate(self, bar: TaskID) -> None:
        task = self.bars.tasks[bar]
        done, total, elapsed = (
            task.completed + sum(list(self.fits.values())),
            task.total or 1,
            task.elapsed or 0,
        )
        if task.finished or not done or elapsed < SETTLING_SECONDS:
            return self.bars.update(bar, left="")
        left = elapsed * max(total - done, 0) / done
        self.bars.update(bar, left=f"about {duration(left)} left")
        if self.fits and elapsed > WARMING_SECONDS and left > LONG_SECONDS / 10 and not self.advised:
            self.advised = True
            cure = (
                " Fewer folds would be quicker: try --folds 5." if left > LONG_SECONDS and total > 25 else ""
            )
            self.bars.console.print(
                f"{task.description}: about {duration(left)} left.{cure}", highlight=False
            )
        return None


@contextmanager
def showing_progress() -> Iterator[None]:
    bars = Bars()
    progress.listeners.append(bars.hear)
    try:
        with bars.bars:
            yield
    finally:
        progress.listeners.remove(bars.hear)
