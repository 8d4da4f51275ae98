"""The sentence that goes beside every score and inside every figure."""

CAVEAT = "A score measures resemblance to the reference works. It is not the probability of authorship."
PAPER = (
    "The paper's protocol flatters the held-out scores and narrows the interval, so no verdict rests on it."
)
