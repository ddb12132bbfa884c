"""A round's key changes with everything that the round reads, and with nothing else."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.chains.cycle_rule import BASE
from orchestrator.record import store
from orchestrator.record.store import round_key
from tests.layouts import layout, setup_in
from tests.properties import seeded
from tests.support import ALONE, contents, train_chain
from trainables.data.prepared import PreparedData
from trainables.errors import InputError
from trainables.rounds import NETWORK_FILE, Link, RoundSpec, Setup, Step
from trainables.settings import ClipSettings, DenseSettings, NextActionSettings, RecognitionSettings
from trainables.training.train import train_round

WORDS = {
    "split": [1, 2],
    "optimiser": ["adamw", "sgd"],
    "keep": ["best", "last"],
    "min_delta": [None, 0.5],
    "annotations": ["action,effect", "effect"],
    "annotation_groups": ["table", "random"],
    "trunk": ["frozen", "finetune"],
    "model": ["a-act", "se", "pv", "action-only", "action-effect-joint"],
    "width": [32, 64],
    "translator": ["transformer", "gated"],
    "terms": ["all", "pattern_action,semantic_action"],
    "modality": ["rgb", "flow"],
    "observed": ["features", "true-labels"],
    "sampling": ["even", "tpn"],
    "backbone": ["one", "another"],
    "base_checkpoint": ["none", "file"],
    "test_views": [1, 6],
}
OF_THE_RULE = {"cycles", "keep", "patience", "min_delta"}
OF_CYCLES = {"annotations", "annotation_groups", "force_cycles", "trunk", "trunk_rate"}
OF_CYCLES |= {"cycle_epochs", "cycle_learning_rate", "cycle_dropout"}
OF_TRAINING = {"batch_size", "optimiser", "weight_decay", "dropout", "label_smoothing"}
KINDS = [NextActionSettings, DenseSettings, RecognitionSettings, ClipSettings]
STEPS = [BASE, *(Step(cycle, module) for cycle in (1, 2) for module in ("effect", "action"))]


def changes(settings, name):
    """The valid settings that differ in this one alone."""
    value, found = getattr(settings, name), []
    if name in WORDS or isinstance(value, bool):
        others = WORDS.get(name, [False, True])
    else:
        others = [value + 1] if isinstance(value, int) else [0.9 * value or 0.25]
    for other in others:
        with suppress(InputError):
            found.append(settings.updated({name: other}))
    return [other for other in found if other != settings]


def unread(settings, step):
    """What the manual says that a round does not depend on."""
    names = OF_THE_RULE | (OF_CYCLES if step == BASE else set())
    names |= {"annotations"} if step == Step(1, "effect") else set()
    names |= {"trunk_rate"} if settings.trunk == "frozen" else set()
    names |= {"lambda_s", "lambda_p", "lambda_c"} if settings.model in ("se", "pv") else set()
    if isinstance(settings, ClipSettings):
        # Those of a frozen backbone's views are in the data's fingerprint.
        names |= {"min_crop", "colour_jitter"} if settings.freeze_backbone else {"cached_views"}
        if settings.starts_trained and settings.model == "action-only":
            names |= {"epochs", "learning_rate", "mixup"} | (OF_TRAINING if step == BASE else set())
    return names


@st.composite
def specs(draw):
    settings = draw(st.sampled_from(KINDS))(annotations="action,effect")
    switches = [name for name in (*WORDS, "freeze_backbone") if hasattr(settings, name)]
    for name in switches:
        settings = draw(st.sampled_from([settings, *changes(settings, name)]))
    step, data = draw(st.sampled_from(STEPS)), PreparedData(Path("a/data"), None, Path("source"))
    earlier = tuple(Link(s, Path("rounds", str(s)), f"of {s}") for s in STEPS[: STEPS.index(step)])
    setup = Setup(data, settings, draw(st.integers(0, 3)), draw(st.booleans()))
    return RoundSpec(setup, step, earlier, draw(st.none() | st.integers(0, 3)))


def with_setup(spec, **changed):
    return replace(spec, setup=replace(spec.setup, **changed))


@seeded(50)
@given(specs())
def test_a_setting_changes_the_key_unless_the_round_does_not_read_it(spec):
    settings, key = spec.setup.settings, round_key(spec)
    for name in type(settings).model_fields:
        for other in changes(settings, name):
            is_same = round_key(with_setup(spec, settings=other)) == key
            assert is_same == (name in unread(settings, spec.step)), name


@seeded(40)
@given(specs())
def test_each_other_input_gives_another_key_and_no_place_does(monkeypatch, spec):
    setup, earlier = spec.setup, spec.earlier
    others = [
        with_setup(spec, seed=setup.seed + 1),
        with_setup(spec, refit=not setup.refit),
        with_setup(spec, data=replace(setup.data, folder=Path("a/other data"))),
        *(replace(spec, stop_epoch=n) for n in (None, 0, 1) if n != spec.stop_epoch),
        *(replace(spec, step=step) for step in STEPS if step != spec.step),
        *(
            replace(spec, earlier=(*earlier[:n], *instead, *earlier[n + 1 :]))
            for n, link in enumerate(earlier)
            for instead in ([], [replace(link, digest="retrained")])
        ),
    ]
    keys = [round_key(one) for one in (spec, *others)]
    with monkeypatch.context() as patch:
        patch.setattr(store, "source_digest", lambda: "edited code")
        keys.append(round_key(spec))
    assert len(set(keys)) == len(keys)

    moved = with_setup(spec, data=replace(setup.data, folder=Path("b/data"), source=Path("moved")))
    elsewhere = tuple(replace(link, folder=Path("b")) for link in earlier)
    assert round_key(replace(moved, earlier=elsewhere)) == keys[0]


@pytest.mark.parametrize(
    ("name", "fixed"),
    [
        ("epic", {"model": "se"}),
        ("dense", {"model": "pv", "trunk": "finetune"}),
        ("clips", {"trunk": "finetune", "frames": 2, "base_checkpoint": True}),
    ],
)
def test_rounds_with_one_key_write_the_same_bytes(name, fixed, tmp_path):
    """The lists above are true: training ignores what they leave out of a key."""
    folder = layout(name, tmp_path)
    if "base_checkpoint" in fixed:
        [link], _ = train_chain(setup_in(folder, frames=2), tmp_path / "first")
        fixed = fixed | {"base_checkpoint": str(link.folder / NETWORK_FILE)}
    setup = setup_in(folder, cycles=1, annotations="action,effect", force_cycles=True, **fixed)
    links, _ = train_chain(setup, tmp_path / "rounds")
    for number, link in enumerate(links):
        settings = setup.settings
        for setting in sorted(unread(settings, link.step)):
            settings = changes(settings, setting)[0]
        spec = RoundSpec(replace(setup, settings=settings), link.step, tuple(links[:number]))
        assert round_key(spec) == link.folder.name
        (out := tmp_path / str(number)).mkdir()
        train_round(spec, out, ALONE, lambda epoch: True)
        assert contents(out).items() <= contents(link.folder).items()
        assert contents(out)
