"""A run survives bad batches and stops, and never costs another model or its own data."""

import dataclasses
import json
import random
import shutil
import signal

import pytest
import torch
from drawn import START, walk, write_sequence
from mishaps import in_child, kill_at, starve
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from tracker_ros import InputError, TrackerError
from tracker_ros.cli.main import main
from tracker_ros.runtime.model import Model
from tracker_ros.training import loop
from tracker_ros.training.batches import Batches
from tracker_ros.training.corpus import load_corpus
from tracker_ros.training.networks import load_network
from tracker_ros.training.optimiser import Optimiser
from tracker_ros.training.recipes import RECIPES, Recipe, Stage
from tracker_ros.training.staging import ClipStyle

torch.set_num_threads(1)
KILL_STEPS = (9, 24), (26, 66), (102, 114)
"""Among the accesses to its folder: about its checkpoint, its export, and the model's swap."""
STYLE = ClipStyle(0.5, (0, 0, 0), absent=0, new_background=0)


class Tiny(nn.Module):
    """Like `cttrack`, it has weights for each of two stages."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first = nn.Sequential(nn.BatchNorm1d(4), nn.Linear(4, 1))
        self.second = nn.Linear(4, 1)

    def settings(self):
        return {"crop": 32, "target": 8}


def stage(name, ends=1.0, factors=()):
    factors = iter(factors)

    def losses(network, _auxiliary, _crops, boxes, *_):
        inputs = boxes.flatten(0, 1) * next(factors, 1.0)
        return {name: getattr(network, name)(inputs).float().square().mean()}

    return Stage(losses, STYLE, ends)


def run(out, *stages):
    recipe = Recipe(stages or (stage("first", 0.7), stage("second")), 0, 1, ())
    return loop.Run(Tiny(), recipe, out, 0, {})


def rows(out):
    return [json.loads(line) for line in (out / "losses.jsonl").read_text().splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def as_0_3_0_wrote_it(path):
    saved = torch.load(path)
    names = "network", "aids", "average", "optimiser", "step", "identity"
    torch.save({name: saved[name] for name in names}, path)


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr(loop.LossLog, "plot", lambda _: None)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs") / "data"
    write_sequence(folder / "walk", walk(4))
    return folder


@pytest.fixture(scope="module")
def corpus(data):
    return load_corpus([data])[0]


def command(data, out, *options):
    given = f"--data={data}", f"--out={out}", "--from=shipped", "--batch-size=1", "--steps=1"
    return ["train", "cfnet", *given, "--threads=1", *options]


def train(*arguments):
    return main(command(*arguments))


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    assert train(data, out, "--terms=CC0") == 0
    return out


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def refusal(capsys, *arguments):
    assert train(*arguments) == 1
    (line,) = (x for x in capsys.readouterr().err.splitlines() if "too little data" not in x)
    return line


@pytest.mark.parametrize("is_old", [False, True])
def test_more_steps_do_not_go_back_to_the_first_stage(corpus, tmp_path, is_old):
    before = run(tmp_path).train(corpus, None, 10)
    if is_old:
        as_0_3_0_wrote_it(tmp_path / "checkpoint.pt")
    resumed = run(tmp_path)
    assert dataclasses.astuple(resumed.position)[:3] == (10, 1, 7)
    after = resumed.train(corpus, None, 30)
    assert {row["step"]: "first" in row for row in rows(tmp_path)} == {
        7: True,
        10: False,
        30: False,
    }
    assert torch.equal(before.first[1].weight, after.first[1].weight)
    assert not torch.equal(before.second.weight, after.second.weight)


def test_fewer_steps_still_leave_one_for_the_second_stage(corpus, tmp_path):
    run(tmp_path, stage("first")).train(corpus, None, 5)
    as_0_3_0_wrote_it(tmp_path / "checkpoint.pt")
    with pytest.raises(InputError, match="at least 6"):
        run(tmp_path).train(corpus, None, 5)
    run(tmp_path).train(corpus, None, 6)
    assert "second" in rows(tmp_path)[-1]


def test_a_step_that_is_not_finite_changes_nothing_and_the_run_goes_on(corpus, tmp_path):
    run(tmp_path, stage("first")).train(corpus, None, 2)
    before = torch.load(tmp_path / "checkpoint.pt")
    run(tmp_path, stage("first", factors=[torch.nan])).train(corpus, None, 3)
    after = torch.load(tmp_path / "checkpoint.pt")
    torch.testing.assert_close(after["network"], before["network"], atol=0, rtol=0)
    torch.testing.assert_close(after["optimiser"]["state"], before["optimiser"]["state"])
    trained = run(tmp_path, stage("first", factors=[1, torch.inf])).train(corpus, None, 6)
    assert all(x.isfinite().all() for x in trained.state_dict().values())
    assert [row.get("skipped") for row in rows(tmp_path)] == [None, 1, 1]
    assert rows(tmp_path)[-1]["first"] < 1e3


def test_a_run_that_has_diverged_stops(corpus, tmp_path):
    with pytest.raises(TrackerError, match="diverged"):
        run(tmp_path, stage("first", factors=[torch.nan] * 25)).train(corpus, None, 25)


@pytest.mark.parametrize("kind", RECIPES)
def test_a_step_reads_nothing_back_from_the_device(corpus, kind):
    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, operator, _types, args=(), kwargs=None):
            used.add(operator.overloadpacket.__name__)
            return operator(*args, **kwargs or {})

    used, network, recipe = set(), load_network(kind, None)[0].train(), RECIPES[kind]
    optimiser = Optimiser(network, auxiliary := recipe.auxiliary(network), recipe)
    optimiser.schedule(0, 10)
    for each in recipe.stages:
        batch = Batches(corpus, each.style_for(network), 1).make([0]).tensors
        with Operators():
            optimiser.step(lambda: each.losses(network, auxiliary, *batch))  # noqa: B023
    assert "_fused_adamw_" in used
    assert not used & {"_local_scalar_dense", "item", "is_nonzero", "nonzero", "masked_select"}


def test_a_damaged_image_in_a_worker_gives_one_line(tmp_path):
    write_sequence(tmp_path / "data" / "walk", walk(2))
    corpus, _ = load_corpus([tmp_path / "data"])
    (tmp_path / "data" / "walk" / "2.jpg").write_bytes(b"<html>")
    with pytest.raises(InputError, match=r"\A[^\n]*2\.jpg[^\n]*\Z"):
        run(tmp_path / "out").train(corpus, None, 10, workers=1)


def test_other_data_in_a_folder_of_the_same_name_is_refused(out, tmp_path, capsys):
    write_sequence(tmp_path / "data" / "walk", walk(4, START.shifted(0, 9)))
    before = contents(out)
    assert "differs in data contents" in refusal(capsys, tmp_path / "data", out, "--terms=Mine")
    assert contents(out) == before


def test_repeating_a_finished_run_keeps_its_calibration(data, out):
    (out / "decision.json").write_text("{}")
    assert train(data, out, "--terms=CC BY") == 0
    assert Model.load("cfnet", out).provenance["terms"] == "CC BY"
    assert (out / "decision.json").read_text() == "{}"


def test_a_run_of_0_3_0_keeps_its_data_on_the_card(data, out):
    as_0_3_0_wrote_it(out / "checkpoint.pt")
    before = contents(out)
    assert train(data, out, "--terms=Mine") == 0
    assert contents(out) == before
    assert train(data, out, "--terms=Mine", "--steps=2") == 0
    facts = Model.load("cfnet", out).provenance
    assert (facts["terms"], facts["first_steps"]["terms"]) == ("Mine", "CC0")


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_another_model_is_not_replaced(data, out, capsys, has_checkpoint):
    shutil.copytree(Model.load("cfnet").folder, out, dirs_exist_ok=True)
    if not has_checkpoint:
        (out / "checkpoint.pt").unlink()
    before = contents(out)
    assert "holds another model" in refusal(capsys, data, out, "--steps=2")
    assert contents(out) == before


def test_nothing_is_written_into_an_input_folder(data, tmp_path, capsys):
    (tmp_path / "link").symlink_to(data / "walk")
    before = contents(data)
    for out in (data, data / "new" / "model", tmp_path / "link"):
        assert "input folder" in refusal(capsys, data, out)
    assert contents(data) == before


def test_a_damaged_checkpoint_or_log_gives_one_line(data, out, capsys):
    path = out / "checkpoint.pt"
    whole = path.read_bytes()
    middle = len(whole) // 2
    zeroed = whole[:middle] + bytes(512) + whole[middle + 512 :]
    for content in (b"", b"<html>", whole[:middle], zeroed):
        path.write_bytes(content)
        assert "checkpoint.pt is damaged" in refusal(capsys, data, out)
    for other in (torch.ones(3), {"step": 1}):
        torch.save(other, path)
        assert "checkpoint.pt is damaged" in refusal(capsys, data, out)
    path.write_bytes(whole)
    (out / "losses.jsonl").write_text('{"step": 1, "pla')
    assert "losses.jsonl is damaged" in refusal(capsys, data, out)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("number", "code"), [(None, 1), (signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 143)]
)
def test_a_starved_or_killed_run_keeps_its_model_and_can_be_resumed(
    data, out, monkeypatch, number, code
):
    monkeypatch.chdir(out.parent)
    rng, size = random.Random(code), (out / "checkpoint.pt").stat().st_size
    mishaps = [starve(0), starve(rng.randrange(size))]
    if number:
        mishaps = [kill_at(rng.randrange(*steps), number) for steps in KILL_STEPS]
    for steps, mishap in enumerate(mishaps, 2):
        assert in_child(command(data, out, f"--steps={steps}", "--workers=0"), mishap) == code
        assert Model.load("cfnet", out).provenance["steps"] == rows(out)[0]["step"] == 1
    assert train(data, out, f"--steps={steps}") == 0
    assert Model.load("cfnet", out).provenance["steps"] == rows(out)[-1]["step"] == steps
