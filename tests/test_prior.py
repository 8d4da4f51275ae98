import numpy as np
import pytest

from pinxit.demo.painter import paint
from pinxit.evidence.predictions import log_odds
from pinxit.methods.dense_probe.method import DenseProbe
from pinxit.methods.method import Picture, Prior
from pinxit.methods.scale import Scale
from pinxit.training.examples import Example

FITTED = Prior(gap=3.01, gap_weight=15.43, variance=2.77, variance_weight=8.18, doubt=2.41)
FINGERPRINT = [3.0, 2.97, 2.82]


def test_the_prior_was_fitted_on_the_present_features_and_probe():
    """If the fingerprint has moved, run `python -m benchmarks.fit_prior`, and only then renew both constants."""
    method, hands = DenseProbe(), ["master", "workshop", "master"]
    pictures = [
        Picture(paint(seed, hand, (224, 224)), np.ones((224, 224), bool)) for seed, hand in enumerate(hands)
    ]
    *known, asked = (method.prepare(picture, Scale(224)) for picture in pictures)
    model = method.fit([Example(known[0], "a", True), Example(known[1], "b", False)], 0)
    outputs = [log_odds(method.predict(model, tiles).alone[""]) for tiles in (known[0], asked)]
    found = [*outputs, 10 * np.linalg.norm(known[0].descriptor - asked.descriptor)]
    assert (method.prior, [round(float(each), 2) for each in found]) == (
        FITTED,
        pytest.approx(FINGERPRINT, abs=0.06),
    )
