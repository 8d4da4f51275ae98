"""Works from outside a study: second reproductions, unrelated painters, and copies.

python -m benchmarks.outsiders PAINTINGS
"""

from collections import Counter
from pathlib import Path

from benchmarks.bench import combine, first_artist, open_bench, parser, photographs_of
from pinxit.evidence.calibration import Judgement
from pinxit.evidence.metrics import MIDPOINT
from pinxit.methods.registry import DEFAULT_METHOD

ORIGINAL = "bridgewater/edinburgh-nat-gallery.jpg"
ORIGINAL_IN_RAPHAEL = "images/raphael-20.jpg"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("paintings", type=Path)
    arguments.add_argument("--method", default=DEFAULT_METHOD)
    options = arguments.parse_args()

    def judged(
        name: str, collection: str, added: str, artists: dict[str, str] | None = None
    ) -> list[Judgement]:
        questioned = photographs_of(options.paintings / added)
        folder = combine(
            options.cache / "combined" / name, options.paintings / collection, questioned, artists
        )
        artist = first_artist(options.paintings / collection)
        panel, subjects = open_bench(folder, options.method, options, artist).panel()
        found = [
            panel.judge(subjects[file])
            for file in questioned
            if file in subjects and file not in (artists or {})
        ]
        high = sum((judgement.score or 0) >= MIDPOINT for judgement in found)
        print(
            f"{name}: {high} of {len(found)} score over 0.5;",
            dict(Counter(j.verdict for j in found)),
            flush=True,
        )
        return found

    twice = judged("twice", "van-gogh", "van-gogh-twice")
    pairs = [
        ((a.score, a.low, a.high), (b.score, b.low, b.high), {a.verdict, b.verdict})
        for a, b in zip(twice[::2], twice[1::2], strict=True)
    ]
    print(
        f"twice: of {len(pairs)} pairs,",
        f"{sum((a[0] >= MIDPOINT) != (b[0] >= MIDPOINT) for a, b, _ in pairs)} on opposite sides of 0.5,",
        f"{sum(a[1] <= b[2] and b[1] <= a[2] for a, b, _ in pairs)} with intervals that overlap,",
        f"{sum(verdicts == {'consistent', 'inconsistent'} for *_, verdicts in pairs)} with opposite verdicts",
    )
    for collection in ("van-gogh", "monet", "rembrandt"):
        judged(f"strangers-{collection}", collection, "strangers")
    judged("copies", "raphael", "bridgewater", {ORIGINAL: "Raphael"})
    judged(
        "copies-without-original", "raphael", "bridgewater", {ORIGINAL: "skip", ORIGINAL_IN_RAPHAEL: "skip"}
    )


if __name__ == "__main__":
    main()
