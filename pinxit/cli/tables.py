"""What the commands print when they finish. Users' text is never read as markup."""

import json
import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from pinxit.catalogue.entries import Spelling
from pinxit.results import IS_REFERENCE, Run
from pinxit.runs.summary import accuracies, figures, ratio_figure
from pinxit.wording.caveat import CAVEAT
from pinxit.wording.findings import Finding, kinds
from pinxit.wording.names import counted

if TYPE_CHECKING:
    from pinxit.experiments.check import Checked
    from pinxit.experiments.corroborate import Corroborated
    from pinxit.experiments.rank.publishing import PublishedRanking
    from pinxit.runs.verification import Verification
    from pinxit.scoring import Scored

MOST_ROWS = 30
MOST_OF_A_KIND = 3
LENIENCY = (
    "A model with more false positives is more lenient. Where R² is near 1 and the score rises with them, a high "
    "score tells of the model's leniency, and little of the painting."
)


def say(*paragraphs: str) -> None:
    """On a terminal, lines break between words. An address stays whole, so that it can be copied."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for paragraph in paragraphs:
        print(textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False))


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)
    console.print("", table, "")


def show_frame(frame: pl.DataFrame) -> None:
    def cell(value: object) -> str:
        return f"{value:.2f}" if isinstance(value, float) else "" if value is None else str(value)

    show_table(frame.columns, [[cell(value) for value in row] for row in frame.rows()])


def show_scores(scores: pl.DataFrame) -> None:
    rows = [
        [
            f"  {row['region']}" if row["region"] else row["file"],
            row["method"],
            *figures(row),
            ratio_figure(row["likelihood_ratio"]),
            row["verdict"],
        ]
        for row in scores.sort("file", maintain_order=True).head(MOST_ROWS).to_dicts()
    ]
    show_table(["Photograph", "Method", "Score", "95% interval", "Likelihood ratio", "Verdict"], rows)
    if len(scores) > MOST_ROWS:
        print(f"{counted(len(scores) - MOST_ROWS, 'more row')} in scores.csv.")
    say(CAVEAT)


def show_parts(parts: pl.DataFrame) -> None:
    for row in parts.filter(verdict="differs").head(MOST_ROWS).to_dicts():
        say(f'"{row["region"]}" in {row["file"]} differs, by {row["method"]}. {row["note"]}')


def show_findings(findings: Sequence[Finding], most: int | None = None) -> None:
    by_kind = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding.in_full)
    for kind, messages in sorted(by_kind.items(), key=lambda item: [*kinds()].index(item[0])):
        for message in messages[:most]:
            say(f"[{kind}] {message}")
        if most and len(messages) > most:
            print(f"[{kind}] And {len(messages) - most} more, in the report.")


def show_spellings(spellings: Sequence[Spelling]) -> None:
    """Every one, since a name of the artist's that was taken for another painter's may be any of them."""
    rows = [[each.wording, each.role, each.relation, f"{each.photographs:,}"] for each in spellings]
    show_table(["Attribution", "Role", "Relation", "Photographs"], rows)
    if any(each.role == "comparative" and not each.relation for each in spellings):
        say("If one of these comparatives is the artist under another name, put it in also_known_as.")


def show_verification(verification: "Verification") -> None:
    say(verification.headline)
    for title, sentences in (
        ("What differs:", verification.faults),
        ("What is not as it was when the run was made:", verification.circumstances),
    ):
        if sentences:
            rest = [f"And {len(sentences) - MOST_ROWS:,} more."] if sentences[MOST_ROWS:] else []
            say("", title, *(f"  {each}" for each in [*sentences[:MOST_ROWS], *rest]))


def show_run(run: Run) -> None:
    show_spellings(run.record.catalogue.spellings)
    judged = run.scores.filter(~IS_REFERENCE)
    if len(judged):
        show_scores(judged)
        show_parts(run.parts.join(judged, on="file", how="semi"))
    say("", *accuracies(run))
    show_findings(run.record.findings, MOST_OF_A_KIND)
    if changes := run.record.changes:
        print(
            f"Since the last run: {counted(len(changes.inputs), 'input')} changed, "
            f"and {counted(len(changes.moves), 'score')} moved."
        )
    print(f"\nResults: {run.store.address}\nReport:  {run.store.address_of('report.html')}")


def show_check(checked: "Checked") -> None:
    say(*checked.reach)
    show_spellings(checked.audited.catalogue.spellings)
    show_findings(checked.findings)
    print(
        "Nothing stops a run. See what will be analysed on the contact sheet:",
        *checked.sheets,
        sep="\n",
    )


def show_corroborated(found: "Corroborated") -> None:
    header = {"model": "Model", "accuracy": "Accuracy", "false_negatives": "False negatives"}
    header |= {"false_positives": "False positives", "score": "Score"}
    for (file, method), rows in found.table.group_by("file", "method", maintain_order=True):
        say(f"{file}, by {method}")
        show_frame(rows.select(*header).rename(header))
    say(*found.conclusions, LENIENCY, CAVEAT)
    print(f"Table and plots: {found.address}")


def show_ranking(published: "PublishedRanking", as_json: bool) -> None:
    from pinxit.experiments.rank.publishing import CAVEAT

    ranking = published.ranking
    if as_json:
        print(json.dumps(ranking.rows.to_dicts(), indent=2))
        print(*ranking.cautions, f"Page: {published.page}", sep="\n", file=sys.stderr)
        return
    if rows := [[f"  {region}" if region else file, *rest] for file, region, *rest in ranking.summary]:
        show_table(["Photograph", "Closest", "Cannot be ruled out"], rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        print(f"{len(rows) - MOST_ROWS:,} more are in rank.csv.")
    say(ranking.record, *ranking.cautions, CAVEAT)
    print(f"\nResults: {published.address}\nPage:    {published.page}")


def show_scored(scored: "Scored", address: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scored.scores.to_dicts(), indent=2))
        print(f"Heatmaps and findings: {address}", file=sys.stderr)
        return
    show_scores(scored.scores)
    show_parts(scored.parts)
    for row in scored.scores.to_dicts():
        say("", f"{row['file']}, by {row['method']}: {row['note']}")
    print()
    show_findings(scored.findings)
    print(f"Heatmaps: {address}")
