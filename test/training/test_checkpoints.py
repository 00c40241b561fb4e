"""Files with the documented layout of the authors' checkpoints, and random values."""

import sys
from types import ModuleType

import numpy as np
import pytest
import torch
from drawn import START, scene
from portable import assert_portable
from torch.nn import functional

import tracker_ros
from tracker_ros import InputError
from tracker_ros.cli.main import main
from tracker_ros.networks import cttrack
from tracker_ros.runtime.engine_builder import build_engine
from tracker_ros.runtime.model import Model
from tracker_ros.training.networks import import_network, load_network

ALEXNET = (96, 3, 11), (256, 48, 5), (384, 256, 3), (384, 192, 3), (256, 192, 3)


def layer(name, *shape):
    scale = np.prod(shape[1:]) ** -0.5
    weight = torch.randn(shape) * scale if shape[1:] else 1 + torch.randn(shape) / 9
    return {f"{name}.weight": weight, f"{name}.bias": torch.randn(shape[0]) / 9}


def batch_norm(name, width):
    statistics = {"running_mean": torch.randn(width) / 9, "running_var": 1 + torch.rand(width)}
    return layer(name, width) | {f"{name}.{key}": value for key, value in statistics.items()}


def siamfc_weights(old=False):
    torch.manual_seed(0)
    weights = {}
    for number, (outputs, inputs, kernel) in enumerate(ALEXNET, 1):
        index = (0, 4, 8, 11, 14)[number - 1]
        conv, norm = (
            f"feature.{index + i}" if old else f"backbone.conv{number}.{i}" for i in (0, 1)
        )
        weights |= layer(conv, outputs, inputs, kernel, kernel)
        if number < 5:
            weights |= batch_norm(norm, outputs) | {f"{norm}.num_batches_tracked": torch.tensor(5)}
    return weights


def cttrack_weights(size, scored):
    torch.manual_seed(0)
    d = size.width
    weights = {
        "backbone.cls_token": torch.randn(1, 1, d),
        "backbone.template_pos_embed": torch.randn(1, 65, d),
        "backbone.search_pos_embed": torch.randn(1, 400, d),
        **layer("backbone.patch_embed.proj", d, 3, 16, 16),
        **layer("backbone.norm", d),
    }
    shapes = {"norm1": [d], "norm2": [d], "attn.qkv": [3 * d, d], "attn.proj": [d, d]}
    for index in range(size.depth):
        for name, shape in (shapes | {"mlp.fc1": [4 * d, d], "mlp.fc2": [d, 4 * d]}).items():
            weights |= layer(f"backbone.blocks.{index}.{name}", *shape)
    widths = d, 384, 192, 96, 48
    for corner in ("tl", "br"):
        for n in range(1, 5):
            weights |= layer(f"box_head.conv{n}_{corner}.0", widths[n], widths[n - 1], 3, 3)
            weights |= batch_norm(f"box_head.conv{n}_{corner}.1", widths[n])
        weights |= layer(f"box_head.conv5_{corner}", 1, 48, 1, 1)
    for index, outputs in enumerate((d, d, 1) if scored else ()):
        weights |= layer(f"score_head.layers.{index}", outputs, d)
    return weights | ({} if scored else layer("decoder.decoder_embed", 512, d))


def save_as_the_trainer(weights, path, module="lib.train.admin.settings"):
    with pytest.MonkeyPatch.context() as patch:
        parts = module.split(".")
        for count in range(1, len(parts) + 1):
            patch.setitem(sys.modules, ".".join(parts[:count]), ModuleType(module))
        sys.modules[module].Settings = kind = type("Settings", (), {"__module__": module})
        settings = kind()
        settings.batch = 32
        torch.save({"net": weights, "epoch": 500, "settings": settings}, path)


@pytest.fixture
def narrow(monkeypatch):
    """B's layout with a fraction of its width and depth."""
    monkeypatch.setattr(cttrack, "BASE", cttrack.Size(32, 2, 2))
    return cttrack.BASE


def export_and_run(kind, checkpoint, out):
    assert main(["export", kind, f"--checkpoint={checkpoint}", f"--out={out}"]) == 0
    tracker = tracker_ros.create(kind, model=out, backend="cpu", lost_threshold=0)
    tracker.init(scene(START), START)
    assert np.isfinite(tracker.update(scene(START)).box).all()
    return Model.load(kind, out)


@pytest.mark.parametrize("old", [False, True])
@torch.no_grad()
def test_siamfc_computes_what_the_paper_says(tmp_path, old):
    torch.save(siamfc_weights(old), tmp_path / "siamfc.pth")
    network, weights = import_network("siamfc", tmp_path / "siamfc.pth")[0].eval(), siamfc_weights()
    crops = torch.from_numpy(scene(START)[None, :255, :255]).repeat(3, 1, 1, 1)

    def embed(bgr):
        x = bgr.flip(3).permute(0, 3, 1, 2).float()
        for n, groups in enumerate((1, 2, 1, 2, 2), 1):
            own = {k[15:]: v for k, v in weights.items() if k.startswith(f"backbone.conv{n}.")}
            x = functional.conv2d(x, own["0.weight"], own["0.bias"], 1 + (n == 1), groups=groups)
            if n < 5:
                norm = (own[f"1.{k}"] for k in ("running_mean", "running_var", "weight", "bias"))
                x = functional.batch_norm(x, *norm, eps=1e-6).relu()
            x = functional.max_pool2d(x, 3, 2) if n < 3 else x
        return x

    (maps,) = network.describe(crops)
    expected = functional.conv2d(embed(crops), embed(crops[:1, 64:191, 64:191]))[:, 0]
    assert expected.shape == (3, 17, 17)
    actual = network.locate(maps, *network.learn(maps))[0] / network.scale
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1)


def test_siamfc_exports_with_the_papers_settings_and_can_be_read_back(tmp_path, rtx):
    torch.save(siamfc_weights(), tmp_path / "siamfc_alexnet_e50.pth")
    model = export_and_run("siamfc", tmp_path / "siamfc_alexnet_e50.pth", tmp_path / "model")
    assert (model.settings["scale_step"], model.settings["padding"]) == (1.0375, "mean")
    assert load_network("siamfc", model.folder)[0].crop == 255
    for path in model.network_files()[:-1]:
        assert_portable(path)
        assert build_engine(rtx, path, exact=True)


@pytest.mark.parametrize("scored", [True, False])
def test_cttrack_exports_and_has_a_score_head_only_if_the_file_has(tmp_path, narrow, scored):
    save_as_the_trainer(cttrack_weights(narrow, scored), tmp_path / "CTTrack-B.pth.tar")
    model = export_and_run("cttrack", tmp_path / "CTTrack-B.pth.tar", tmp_path / "model")
    assert (model.settings["crop"], model.settings["template"]) == (320, 128)
    assert (b"score_head" in model.graph_file("locate").read_bytes()) == scored


@pytest.mark.slow
def test_cttrack_b_builds(tmp_path, rtx):
    save_as_the_trainer(cttrack_weights(cttrack.BASE, True), tmp_path / "CTTrack-B.pth.tar")
    model = export_and_run("cttrack", tmp_path / "CTTrack-B.pth.tar", tmp_path / "model")
    for path in model.network_files()[:-1]:
        assert build_engine(rtx, path, exact="fp16" not in path.name)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda w: w.pop("backbone.conv3.0.bias"), "missing: backbone.conv3.0.bias"),
        (lambda w: w.update(extra=torch.ones(1)), "unexpected: extra"),
        (lambda w: w.update(layer("backbone.conv5.0", 128, 192, 3, 3)), "shape: backbone.conv5.0"),
        (lambda w: w["backbone.conv1.0.bias"].fill_(np.nan), "not finite: backbone.conv1.0.bias"),
        (lambda w: w.update(epoch=3), "dictionary of weights"),
    ],
)
def test_wrong_weights_are_refused_by_name(tmp_path, spoil, cause):
    spoil(weights := siamfc_weights())
    torch.save(weights, tmp_path / "siamfc.pth")
    with pytest.raises(InputError, match=cause):
        import_network("siamfc", tmp_path / "siamfc.pth")


def test_other_pickled_classes_and_damaged_files_are_refused(tmp_path):
    save_as_the_trainer({}, path := tmp_path / "other.pth.tar", module="somebody.config")
    with pytest.raises(InputError, match=r"somebody\.config\.Settings"):
        import_network("cttrack", path)
    for content in (b"", b"<html>", path.read_bytes()[:300]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            import_network("cttrack", path)
