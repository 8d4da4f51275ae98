"""A run in a few words and figures, for the terminal and for its page in the Prefect UI."""

from typing import Any

from pinxit.evidence.metrics import guessing
from pinxit.results import Run


def figures(row: dict[str, Any]) -> tuple[str, str]:
    """The score and the interval of a row of the scores. Empty if it was not scored."""
    if row["score"] is None:
        return "", ""
    return f"{row['score']:.2f}", f"{row['ci_low']:.2f} to {row['ci_high']:.2f}"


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
        )
    return sentences
