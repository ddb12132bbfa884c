"""TSM + TPN against the published sizes, and against the released network written out in full."""

import pickle

import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional
from transformers import ResNetConfig

from trainables.data.clips import CHECKPOINT_FILE
from trainables.data.prepared import Description
from trainables.datasets.annotations import SSV2_ACTIONS, Table
from trainables.errors import InputError
from trainables.models.base import build_model
from trainables.settings import ClipSettings
from trainables.tasks.recognition.clips import shape_of
from trainables.tensors import Labels, Observation
from trainables.video.checkpoint import adopt

CLASSES = Table(SSV2_ACTIONS, "action").names()
SIZES, DEPTHS = [32, 64, 64, 128], [2, 1, 2, 1]


def describe(classes=CLASSES):
    annotations = Table(SSV2_ACTIONS, "action").annotate(classes)
    return Description(
        task="clips", metric="top1", classes=classes, annotations=annotations, splits=[1], facts={}
    )


def network(folder, **changes):
    settings = ClipSettings(dropout=0, **changes)
    return build_model(shape_of(describe(), settings, folder), settings)


@pytest.fixture
def small(tmp_path):
    ResNetConfig(embedding_size=16, hidden_sizes=SIZES, depths=DEPTHS).save_pretrained(tmp_path)
    return tmp_path


def observation():
    frames = torch.randn(2, 1, 8, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    return Observation(frames, torch.zeros(2, 0), torch.ones(2, 1, dtype=torch.bool))


class Released:
    """The released network, which makes up each weight, under its name there, as it is used."""

    def __init__(self):
        self.weights = {}
        torch.manual_seed(0)

    def new(self, name, values):
        self.weights[f"module.{name}"] = values
        return values

    def conv(self, name, x, out, kernel, stride=1, groups=1):
        weight = torch.nn.init.kaiming_normal_(torch.empty(out, x.shape[1] // groups, *kernel))
        convolve = functional.conv2d if len(kernel) == 2 else functional.conv3d
        padding = [size // 2 for size in kernel]
        return convolve(x, self.new(f"{name}.weight", weight), None, stride, padding, 1, groups)

    def norm(self, name, x):
        parts = {"running_mean": -0.5, "running_var": 1, "weight": 0.5, "bias": -0.5}
        values = [self.new(f"{name}.{p}", torch.rand(x.shape[1]) + low) for p, low in parts.items()]
        return functional.batch_norm(x, *values)

    def unit(self, prefix, names, x, *shape, **options):
        convolved = self.conv(f"{prefix}.{names[0]}", x, *shape, **options)
        return self.norm(f"{prefix}.{names[1]}", convolved)

    def block(self, name, x, out, stride):
        clip, eighth = x.unflatten(0, (-1, 8)), x.shape[1] // 8
        shifted = clip.clone()
        shifted[:, :, :eighth] = clip[:, :, :eighth].roll(-1, 1)
        shifted[:, :, eighth : 2 * eighth] = clip[:, :, eighth : 2 * eighth].roll(1, 1)
        shifted[:, -1, :eighth] = shifted[:, 0, eighth : 2 * eighth] = 0
        shifted = shifted.flatten(0, 1)
        y = self.unit(name, ("conv1", "bn1"), shifted, out // 4, (1, 1)).relu()
        y = self.unit(name, ("conv2", "bn2"), y, out // 4, (3, 3), stride).relu()
        y = self.unit(name, ("conv3", "bn3"), y, out, (1, 1))
        if name.endswith(".0"):
            x = self.unit(f"{name}.downsample", "01", shifted, out, (1, 1), stride)
        return (x + y).relu()

    def fusion(self, name, *levels):
        parts = [
            self.unit(f"{name}.ops.{n}", ("conv", "norm"), x, 64, (1, 1, 1), groups=32).relu()
            for n, x in enumerate(levels)
        ]
        return self.unit(f"{name}.fusion_conv", "01", torch.cat(parts, 1), 128, (1, 1, 1)).relu()

    def head(self, name, x):
        weight, bias = torch.randn(174, 128) / 10, torch.randn(174)
        weight, bias = self.new(f"{name}.weight", weight), self.new(f"{name}.bias", bias)
        return functional.linear(x.mean(dim=(2, 3, 4)), weight, bias)

    def __call__(self, frames):
        x = self.unit("backbone", ("conv1", "bn1"), frames.flatten(0, 2), 16, (7, 7), 2).relu()
        x, stages = functional.max_pool2d(x, 3, 2, 1), []
        for stage, (size, depth) in enumerate(zip(SIZES, DEPTHS, strict=True), start=1):
            for n in range(depth):
                x = self.block(
                    f"backbone.layer{stage}.{n}", x, size, 2 if stage > 1 and not n else 1
                )
            stages.append(x.unflatten(0, (-1, 8)).transpose(1, 2))
        res4, res5 = stages[2:]
        halving = ("conv", "bn"), res4, 128, (1, 3, 3), (1, 2, 2)
        early = self.unit("necks.aux_head.convs", *halving).relu()
        low = self.unit("necks.spatial_modulation.spatial_modulation.0.0", *halving).relu()
        low, high = (
            functional.max_pool3d(
                self.conv(f"necks.temporal_modulation_ops.{n}.conv", x, 64, (3, 1, 1), groups=32),
                (8, 1, 1),
            )
            for n, x in enumerate((low, res5))
        )
        low = low + high
        raised = high + self.conv("necks.downsampling_ops.0.conv", low, 64, (3, 1, 1))
        both = (
            self.fusion("necks.level_fusion_op2", low, high),
            self.fusion("necks.level_fusion_op", low, raised),
        )
        x = self.unit("necks.pyramid_fusion_op", "01", torch.cat(both, 1), 128, (1, 1, 1)).relu()
        return self.head("cls_head.fc_cls", x), self.head("necks.aux_head.fc", early)


def test_the_network_has_the_published_size(tmp_path):
    ResNetConfig().save_pretrained(tmp_path)  # The library's default is ResNet-50.
    with torch.device("meta"):
        sizes = {name: p.numel() for name, p in network(tmp_path).named_parameters()}
    auxiliary = sum(size for name, size in sizes.items() if "auxiliary" in name)
    trunk = sum(n for name, n in sizes.items() if "trunk" in name and "backbone" not in name)
    assert (trunk - auxiliary, auxiliary) == (39_346_176, 19_234_990)
    assert round((sum(sizes.values()) - auxiliary) / 1e6, 1) == 63.2


def test_a_released_checkpoint_computes_here_what_it_computes_there(small):
    released, labels = Released(), torch.tensor([[3], [170]])
    logits, early_logits = released(observation().frames)
    torch.save({"meta": {"epoch": 150}, "state_dict": released.weights}, small / "tpn.pth")
    adopt(small / "tpn.pth", describe(), ClipSettings(), small)

    model = network(small, base_checkpoint="tpn.pth").eval()
    model.start(observation)
    ours = model.classifier(model.represent(observation()))[:, 0]
    torch.testing.assert_close(ours, logits, rtol=1e-3, atol=1e-3)
    main, early = (functional.cross_entropy(x, labels[:, 0]) for x in (logits, early_logits))
    total = model(observation(), Labels(labels, torch.ones(2, 1)))["total"].mean()
    torch.testing.assert_close(total, main + 0.5 * early, rtol=1e-3, atol=0)
    assert load_file(small / CHECKPOINT_FILE).keys() == model.state_dict().keys()


def test_a_checkpoint_that_does_not_fit_is_refused(small):
    (released := Released())(observation().frames)
    torch.save(released.weights, path := small / "tpn.pth")
    with pytest.raises(InputError, match="class 0 is 'Approaching something with your camera'"):
        adopt(path, describe(CLASSES[::-1]), ClipSettings(), small)
    with pytest.raises(InputError, match=r"trunk\.spatial\.0\.weight it has \[128, 64"):
        adopt(path, describe(), ClipSettings(width=32), small)


def test_a_checkpoint_never_runs_code(small):
    class Trap:
        def __reduce__(self):
            return open, (str(small / "ran"), "w")

    (small / "tpn.pth").write_bytes(pickle.dumps({"state_dict": Trap()}, protocol=2))
    with pytest.raises(InputError, match="holds more than weights"):
        adopt(small / "tpn.pth", describe(), ClipSettings(), small)
    assert not (small / "ran").exists()


@pytest.mark.parametrize(
    ("name", "term", "reached"),
    [
        ("action-effect-joint", "action", {"trunk", "actions"}),
        ("action-effect-joint", "effect", {"trunk", "effects"}),
        ("effect-to-action", "action", {"trunk", "effects", "actions_of_effects"}),
        ("effect-to-action", "effect", {"trunk", "effects"}),
    ],
)
def test_the_combined_models_train_what_the_paper_draws(small, name, term, reached):
    model, labels = network(small, model=name), torch.tensor([[3], [170]])
    losses = model(observation(), Labels(labels, torch.ones(2, 1)))
    expected = losses["action"] + losses["effect"] + 0.5 * losses["auxiliary"]
    torch.testing.assert_close(losses["total"], expected)
    logits = model.classifier(model.represent(observation()))[:, 0]
    torch.testing.assert_close(
        losses["action"].mean(), functional.cross_entropy(logits, labels[:, 0])
    )
    losses[term].sum().backward()
    assert {n.split(".")[0] for n, p in model.named_parameters() if p.grad is not None} == reached
