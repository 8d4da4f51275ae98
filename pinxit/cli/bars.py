"""Progress bars, and an early word on how long the training will take."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from pinxit import progress
from pinxit.pace import Pace, Timeline

WARMING_SECONDS = 20  # before a rate is announced: a GPU spends the first of them compiling
LONG_SECONDS = 600  # of training, beyond which --folds is worth a mention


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
        self.timeline = Timeline(lambda: self.bars.get_time())
        self.advised = False

    def hear(self, event: progress.Event) -> None:
        self.timeline.hear(event)
        if isinstance(event, progress.Begun):
            self.bars.add_task(event.stage, total=event.total, left="")
            self.advised = False
        elif self.timeline.paces:
            pace = self.timeline.paces[-1]
            self.bars.update(self.bars.task_ids[-1], completed=pace.done, left=pace.row["left"])
            self._advise(pace)

    def _advise(self, pace: Pace) -> None:
        if (
            pace.fits
            and pace.elapsed > WARMING_SECONDS
            and pace.left > LONG_SECONDS / 10
            and not self.advised
        ):
            self.advised = True
            is_long = pace.left > LONG_SECONDS and pace.total > 25
            cure = " Fewer folds would be quicker: try --folds 5." if is_long else ""
            self.bars.console.print(f"{pace.stage}: {pace.row['left']}.{cure}", highlight=False)


@contextmanager
def showing_progress() -> Iterator[None]:
    bars = Bars()
    progress.listeners.append(bars.hear)
    try:
        with bars.bars:
            yield
    finally:
        progress.listeners.remove(bars.hear)
