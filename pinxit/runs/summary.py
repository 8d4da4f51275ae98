"""A run in a few words and figures, for the terminal and for its page in the Prefect UI."""

from typing import Any

from pinxit.evidence.metrics import guessing
from pinxit.results import Run
from pinxit.wording.verdicts import about


def figures(row: dict[str, Any]) -> tuple[str, str]:
    """The score and the interval of a row of the scores. Empty if it was not scored."""
    if row["score"] is None:
        return "", ""
    return f"{row['score']:.2f}", f"{row['ci_low']:.2f} to {row['ci_high']:.2f}"


def ratio_figure(ratio: float | None) -> str:
    """`40` or `1/40`. Empty if it was withheld."""
    if ratio is None:
        return ""
    return about(ratio) if ratio >= 1 else "1" if ratio > 0.5 else f"1/{about(1 / ratio)}"


def accuracies(run: Run) -> list[str]:
    """A sentence for each method."""
    sentences = []
    for method, metrics in run.metrics.items():
        works = metrics["works"]
        low, high = works["intervals"]["accuracy"]
        sentences.append(
            f"{method} gets {works['accuracy']:.0%} of {works['count']} held-out reference works "
            f"right ({low:.0%} to {high:.0%}). "
            f"Always guessing the larger side gets {guessing(works['confusion']):.0%}."
            + ("" if metrics.get("beats_chance", True) else " This is not clearly better than chance.")
        )
    return sentences
