import json

import pytest
from names import SHIPPED_TRACKERS
from score_gate import BASELINE, scores

MARGIN = 0.02
"""Processors round differently, and a tracker carries that from frame to frame."""


@pytest.mark.parametrize("name", SHIPPED_TRACKERS)
def test_accuracy_has_not_fallen(name):
    baseline, found = json.loads(BASELINE.read_text())[name], scores(name)
    assert found.keys() == baseline.keys()
    fallen = {
        scene: f"{baseline[scene]} -> {score}"
        for scene, score in found.items()
        if not score >= baseline[scene] - MARGIN
    }
    assert not fallen, "if this is meant, rewrite the baseline: python test/score_gate.py"
