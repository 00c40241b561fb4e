import json
import random

import pytest

from tracker_ros import InputError
from tracker_ros.longterm.decision import LOST, Phase, decide
from tracker_ros.longterm.evidence import IN_FAVOUR, Evidence
from tracker_ros.longterm.settings import Settings
from tracker_ros.longterm.weights import FILE, SHIPPED, Weights
from tracker_ros.runtime.model import Model
from tracker_ros.trackers.registry import TRACKERS

NOTHING = Evidence(*[0.0] * len(Evidence._fields))
CLEAR = NOTHING._replace(
    score=0.9, similarity=1.0, strong_similarity=0.3, recent=0.9, first=0.8, last_sure=0.9
)
GONE = NOTHING._replace(weak_score=0.8, score_drop=0.8, similarity_drop=0.9)
WEIGHTS = Weights.read(SHIPPED / "recrn.json")


def replay(phase, evidence, rate, seconds, settings=None):
    phases = []
    for _ in range(round(rate * seconds)):
        phase = decide(phase, evidence, 1 / rate, WEIGHTS, settings or Settings())
        phases.append(phase)
    return phases


def first(phases, is_lost):
    return [phase.is_lost for phase in phases].index(is_lost)


@pytest.mark.parametrize("name", TRACKERS)
def test_shipped_weights_give_each_kind_of_evidence_its_sign(name):
    for logistic in Weights.read(SHIPPED / f"{name}.json"):
        for term, weight in logistic.terms.items():
            is_in_favour = term.removeprefix("mean_") in IN_FAVOUR
            assert term == "bias" or weight * (1 if is_in_favour else -1) >= 0


@pytest.mark.parametrize("rate", [5, 30, 120])
def test_a_candidate_is_followed_for_the_same_time_at_any_rate(rate):
    seconds = first(replay(LOST, CLEAR, rate, 1), is_lost=False) / rate
    assert Settings.confirmation <= seconds <= Settings.confirmation + 1 / rate


@pytest.mark.parametrize("rate", [5, 30, 120])
def test_lasting_doubt_ends_in_a_loss_at_any_rate(rate):
    def score(similarity):
        return replay(Phase(), NOTHING._replace(similarity=similarity), rate, 1 / rate)[0].latest

    middling = min((step / 100 for step in range(100)), key=lambda s: abs(score(s) - 0.4))
    phases = replay(Phase(), NOTHING._replace(similarity=middling), rate, 3)
    assert 0.2 < first(phases, is_lost=True) / rate < 0.7


def test_a_known_twin_never_resumes_however_like_the_target():
    assert all(phase.is_lost for phase in replay(LOST, CLEAR._replace(twin=0.6), 30, 5))


def test_no_phase_tracks_below_the_threshold():
    rng = random.Random(0)
    outcomes = set()
    for _ in range(100):
        settings, phase = Settings(lost_threshold=rng.uniform(0, 0.95)), Phase()
        for _ in range(30):
            share = rng.random()
            evidence = Evidence(*(a + share * (b - a) for a, b in zip(CLEAR, GONE, strict=True)))
            phase = decide(phase, evidence, rng.choice([1e-6, 0.03, 2.0]), WEIGHTS, settings)
            assert 0 <= phase.score <= 1
            assert phase.is_lost or phase.score >= settings.lost_threshold
            outcomes.add(phase.is_lost)
    assert outcomes == {True, False}


def test_a_folder_has_the_shipped_weights_until_it_gets_its_own(tmp_path):
    model = Model(tmp_path, "recrn", {}, {}, {})
    assert Weights.of(model).tracking.terms == WEIGHTS.tracking.terms
    Weights(WEIGHTS.resuming, WEIGHTS.tracking).write(tmp_path / FILE, {})
    assert Weights.of(model).tracking.terms == WEIGHTS.resuming.terms


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 9}, "format 9"),
        ({"tracking": {"similarity": 1}}, "'bias' is missing"),
        ({"tracking": {"bias": 0, "charm": 1}}, "unknown terms: charm"),
        ({"resuming": {"bias": float("nan")}}, "not a finite number"),
        ({"resuming": [1, 2]}, "decision.json"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, change, message):
    stored = json.loads((SHIPPED / "recrn.json").read_text())
    (tmp_path / FILE).write_text(json.dumps(stored | change))
    with pytest.raises(InputError, match=message):
        Weights.read(tmp_path / FILE)
