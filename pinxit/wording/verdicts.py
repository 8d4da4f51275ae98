"""A verdict in words. It always names its alternative, since that is all that was tested."""

from collections import Counter
from collections.abc import Sequence

from pinxit.evidence.calibration import Judgement, Verdict
from pinxit.wording.names import listed

NO_WORKSHOP = (
    "No workshop piece or copy is among the comparative works, so this study cannot tell the master from "
    "the workshop."
)


def alternative(comparative_artists: Sequence[str]) -> str:
    """`Titian or Botticelli`, the commonest first."""
    return listed([artist for artist, _ in Counter(comparative_artists).most_common()], "or", most=6)


def headline(verdict: Verdict, artist: str, alternative: str) -> str:
    return {
        "consistent": f"Consistent with {artist} rather than {alternative}.",
        "inconsistent": f"Inconsistent with {artist}: it is more like {alternative}.",
        "inconclusive": f"The evidence does not decide for {artist} or for {alternative}.",
    }[verdict]


def note(
    judgement: Judgement, artist: str, alternative: str, has_workshop: bool, remarks: Sequence[str] = ()
) -> str:
    """Starts with the headline."""
    caveat = (
        "" if has_workshop or judgement.verdict == "inconsistent" or judgement.score is None else NO_WORKSHOP
    )
    sentences = [
        headline(judgement.verdict, artist, alternative),
        *judgement.reasons,
        judgement.standing,
        *remarks,
        caveat,
    ]
    return " ".join(filter(None, sentences))
