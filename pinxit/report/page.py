"""report.html: one page that needs nothing else."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from importlib.resources import files

from pinxit.catalogue.entries import Entry
from pinxit.drawing import colours
from pinxit.evidence import calibration, likelihood, novelty, parts, rivals
from pinxit.evidence.metrics import MIDPOINT, guessing
from pinxit.evidence.predictions import WHOLE
from pinxit.report import cautions, repeating, trust
from pinxit.report.album import Album
from pinxit.report.chapters import chapters
from pinxit.report.disclosure import Disclosure, disclose, name_of
from pinxit.report.verdicts import LARGE_CARDS, by_work, cards
from pinxit.results import Run
from pinxit.runs.summary import ratio_figure
from pinxit.wording.caveat import CAVEAT
from pinxit.wording.sentences import page_templates

EXAMPLES = 4  # reference works whose maps are shown, when no other work has any

_templates = page_templates(__package__)
_templates.globals |= {
    "CAVEAT": CAVEAT,
    "LARGE_CARDS": LARGE_CARDS,
    "MIDPOINT": MIDPOINT,
    "WHOLE": WHOLE,
    "colours": colours,
    "guessing": guessing,
    "heading": cautions.heading,
    "outcome": trust.outcome,
    **{each.__name__.rpartition(".")[2]: each for each in (calibration, likelihood, novelty, parts, rivals)},
}
_templates.filters |= {
    "score": lambda value: "–" if value is None else f"{value:.2f}",
    "percent": lambda share: f"{share:.0%}",
    "offset": lambda share: f"{share:.2%}",
    "ratio": lambda value: ratio_figure(value) or "–",
    "signed": lambda value: f"{value:+.2f}".replace("-", "−"),
    "in_quotes": "“{}”".format,
    "name": name_of,
}
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render_report(run: Run, only: str | None = None) -> str:
    """`only` is the file, work or title of the one questioned work to disclose."""
    told, record, album = disclose(run, only), run.record, Album(run)
    showings, references = (
        trust.showings(told, run.metrics, record.catalogue.artist),
        trust.reference_works(told),
    )
    mistakes = trust.mistakes(showings, album)
    judged = cards(_subjects(told, [each.entry for each in mistakes], showings), told, run, album)
    looked_at = chapters(
        [card for card in judged if told.is_whole or card.entry.role == "questioned"], run, album
    )
    album.develop()
    script = _asset("viewer.js")
    return _templates.get_template("page.html").render(
        record=record,
        artist=record.catalogue.artist,
        told=told,
        sides=Counter(entry.role for entry in references.values()),
        hands=sorted({entry.artist for entry in references.values() if entry.role == "comparative"}),
        cards=judged,
        works=by_work(judged),
        chapters=looked_at,
        audit=cautions.by_kind(told.findings, told),
        showings=showings,
        at_chance=[name for name, metrics in run.metrics.items() if not metrics.get("beats_chance", True)],
        alterations=list(
            {name: None for card in judged for each in card.opinions[WHOLE] for name in each.survival}
        ),
        mistakes=mistakes,
        roc=b64encode(run.store.read("roc.png")).decode(),
        procedures=repeating.procedures(record),
        command=repeating.command(record, told.is_whole),
        steps=repeating.steps(run, told.is_whole),
        style=_asset("page.css") + _asset("figures.css") + _asset("print.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _subjects(told: Disclosure, mistaken: list[Entry], showings: dict[str, trust.Showing]) -> list[Entry]:
    """Questioned works, then controls. Failing those, the worst mistakes and the two ends of the scale."""
    others = [entry for entry in told.entries.values() if not entry.is_reference]
    if others:
        return sorted(others, key=lambda entry: (entry.role == "control", entry.work))
    dots = sorted(next(iter(showings.values())).dots, key=lambda dot: dot.score)
    examples = [*mistaken[: EXAMPLES - 2], dots[-1].entry, dots[0].entry]
    return list({entry.file: entry for entry in examples}.values())


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
