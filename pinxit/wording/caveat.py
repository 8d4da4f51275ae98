"""The sentence that goes beside every score and inside every figure."""

CAVEAT = "A score measures resemblance to the reference works. It is not the probability of authorship."
