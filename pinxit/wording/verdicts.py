"""A verdict in words. It always names what it was tested against, since that is all that was tested."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pinxit.evidence.judgement import Judgement, Reason
from pinxit.evidence.parts import Part
from pinxit.evidence.rivals import Rival
from pinxit.wording.names import listed
from pinxit.wording.sentences import table, worded

# The verbal scale of the European Network of Forensic Science Institutes (2015), and where each step starts.
SUPPORT, STARTS = ("no", "weak", "moderate", "moderately strong", "strong"), (2, 10, 100, 1000)


@dataclass(frozen=True)
class Grounds:
    """A row's note, in its parts."""

    headline: str
    strength: str = ""  # the likelihood ratio's sentence
    reasons: list[str] = field(default_factory=list)  # why the verdict goes no further
    remarks: list[str] = field(default_factory=list)
    caveat: str = ""

    @property
    def note(self) -> str:
        return " ".join(
            filter(None, [self.headline, self.strength, *self.reasons, *self.remarks, self.caveat])
        )


@dataclass(frozen=True)
class Compared:
    """The comparative works, in words."""

    painters: str  # "Titian or Botticelli"
    circle: str  # "20 copies or 2 workshop pieces"
    missing: str  # the chief kinds of circle that were not compared: "copy"

    @classmethod
    def of(cls, rivals: Iterable[Rival]) -> "Compared":
        counts, kinds = Counter(sorted(rivals)).most_common(), table("verdicts")["relations"]
        circle = {rival.name: count for rival, count in counts if rival.in_circle}
        return cls(
            listed([rival.name for rival, _ in counts if not rival.in_circle], "or", most=6),
            listed(
                [
                    f"{count:,} {kinds[name]['one' if count == 1 else 'many']}"
                    for name, count in circle.items()
                ],
                "or",
            ),
            listed([kinds[name]["one"] for name in ("workshop", "copy") if name not in circle], "or"),
        )


def reason_sentence(reason: Reason) -> str:
    return worded(table("verdicts")["reasons"][reason.kind], **reason.facts)


def about(ratio: float) -> str:
    """A likelihood ratio of 1 or more, as roughly as it is known, and never rounded up into the next step."""
    step = 1 if ratio < 20 else 10 ** (len(str(int(ratio))) - 1)
    return f"{int(ratio + 1e-9) // step * step:,}"


def grounds(
    judgement: Judgement, artist: str, compared: Compared, remark: str = "", without: Sequence[str] = ()
) -> Grounds:
    """`remark` is the method's own, and `without` are the reference works that the photograph shows or copies."""
    words, strength = table("verdicts"), ""
    rival = ""
    if contrast := judgement.strongest:
        names = [words["relations"][name]["hand"] if contrast.in_circle else name for name in contrast.rivals]
        rival = listed(names, "or", most=4)
    if ratio := judgement.ratio:
        size = max(ratio, 1 / ratio)
        first, second = (artist, rival) if ratio >= 1 else (rival, artist)
        untested = ratio >= 1 and not any(contrast.in_circle for contrast in judgement.tested)
        support = SUPPORT[bisect(STARTS, size + 1e-9)]
        strength = worded(
            words["strength"],
            times=about(size),
            first=first,
            second=second,
            support=support,
            untested=untested,
        )
    if judgement.over_painters:
        strength += " " + worded(words["over_painters"], times=about(judgement.over_painters), artist=artist)
    remarks = [
        worded(words["standing"], **judgement.standing) if judgement.standing else "",
        remark,
        worded(words["without"], works=without) if without else "",
    ]
    needs_caveat = not compared.circle and judgement.score is not None and judgement.verdict != "inconsistent"
    return Grounds(
        worded(words["headlines"][judgement.verdict], artist=artist, rival=rival, **vars(compared)),
        strength,
        [*map(reason_sentence, judgement.reasons)],
        [*filter(None, remarks)],
        worded(words["no_circle"]) if needs_caveat else "",
    )


def part_note(part: Part, misfit: Reason | None) -> str:
    if misfit:
        return reason_sentence(misfit)
    return worded(table("verdicts")["part"], differs=part.differs, **part._asdict())
