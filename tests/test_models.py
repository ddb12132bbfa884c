from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy, mse_loss

from trainables.models import MODELS, TERMS
from trainables.models.base import build_model
from trainables.models.translators import AttentionLayer
from trainables.settings import AnticipationSettings
from trainables.tensors import NO_LABEL, Observation, Shape, Targets

NEXT_ACTION = Shape(16, 1, 11, 8, 1, 1, num_classes=7)
DENSE = Shape(12, 2, 4, 6, 4, 6, num_classes=7)
G_A, V_A, G_R, V_R, E = (
    "forward_translator",
    "future_recogniser",
    "reverse_translator",
    "observed_recogniser",
    "experience",
)


def make(shape=NEXT_ACTION, **settings):
    torch.manual_seed(0)
    observation = Observation(
        torch.randn(5, shape.num_observed_frames, shape.feature_dim),
        torch.ones(5, shape.timing_dim),
        torch.ones(5, shape.num_observed_frames, dtype=torch.bool),
    )
    targets = Targets(
        torch.randint(7, (5, shape.num_future_labels)),
        torch.ones(5, shape.num_future_labels),
        torch.arange(5)[:, None].repeat(1, shape.num_observed_labels),
        torch.randn(5, shape.num_future_frames, shape.feature_dim),
        torch.ones(5, dtype=torch.bool),
    )
    return build_model(shape, AnticipationSettings(dropout=0, **settings)), observation, targets


def reached(model, loss):
    model.zero_grad()
    loss.sum().backward()
    parameters = model.named_parameters()
    return {name.split(".")[0] for name, p in parameters if p.grad is not None and p.grad.any()}


def test_each_term_of_a_act_is_the_papers():
    model, observation, targets = make(lambda_s=2, lambda_p=3, lambda_c=5)
    future = model.forward_translator(observation.frames, observation.timing)
    past = model.reverse_translator(future, observation.timing)
    pattern, observed = model.future_recogniser(future)[:, 0], model.observed_recogniser(past)
    semantic, label = model.experience(observed)[:, 0], targets.future_labels[:, 0]
    expected = {
        "observed_action": cross_entropy(observed[:, 0], targets.observed_labels[:, 0]),
        "semantic_action": cross_entropy(semantic, label),
        "future_features": mse_loss(future, targets.future_frames),
        "pattern_action": cross_entropy(pattern, label),
        "feature_cycle": mse_loss(past, observation.frames),
        "semantic_cycle": cross_entropy(semantic, pattern.softmax(dim=1)),
    }
    weights = (2, 2, 3, 3, 5, 5)
    expected["total"] = sum(w * term for w, term in zip(weights, expected.values(), strict=True))
    losses = {name: term.mean() for name, term in model(observation, targets).items()}
    torch.testing.assert_close(losses, expected)


@pytest.mark.parametrize(
    ("name", "term", "parts"),
    [
        ("a-act", "future_features", {G_A}),
        ("a-act", "pattern_action", {G_A, V_A}),
        ("a-act", "feature_cycle", {G_A, G_R}),
        ("a-act", "observed_action", {G_A, G_R, V_R}),
        ("a-act", "semantic_action", {G_A, G_R, V_R, E}),
        ("a-act", "semantic_cycle", {G_A, G_R, V_R, E}),  # not V_a: the teacher is detached
        ("pv", "future_features", {G_A}),
        ("pv", "pattern_action", {G_A, V_A}),
        ("se", "observed_action", {"encoder", V_R}),
        ("se", "semantic_action", {"encoder", V_R, E}),
    ],
)
def test_where_each_terms_gradient_flows(name, term, parts):
    model, *batch = make(model=name)
    assert reached(model, model(*batch)[term]) == parts


@pytest.mark.parametrize("name", ["pv", "se"])
def test_the_simpler_models_add_their_two_terms(name):
    model, *batch = make(model=name)
    first, second, total = model(*batch).values()
    torch.testing.assert_close(total, first + second)


@pytest.mark.parametrize("term", sorted(set(TERMS) - {"pattern_action"}))
def test_each_term_has_its_own_switch(term):
    model, *batch = make()
    expected = model(*batch)
    expected["total"] = expected["total"] - expected[term]
    expected[term] = torch.zeros(5)
    without, *batch = make(terms=",".join(set(TERMS) - {term}))
    torch.testing.assert_close(without(*batch), expected)


def test_smoothing_and_weights_apply_to_the_future_action():
    model, observation, targets = make(label_smoothing=0.2)
    targets.future_weights[:, 0] = torch.arange(5.0)
    logits, labels = (
        model.classifier(model.represent(observation))[:, 0],
        targets.future_labels[:, 0],
    )
    expected = cross_entropy(logits, labels, label_smoothing=0.2, reduction="none") * torch.arange(
        5
    )
    torch.testing.assert_close(model(observation, targets)["pattern_action"], expected)


@pytest.mark.parametrize("translator", ["transformer", "gated"])
@pytest.mark.parametrize("name", MODELS)
def test_hidden_frames_change_no_loss(name, translator):
    model, observation, targets = make(model=name, translator=translator)
    observation.visible[:, 7:] = False
    before = model(observation, targets)
    observation.frames[:, 7:] = 9
    torch.testing.assert_close(model(observation, targets), before)
    observation.frames[:, 6] = 9
    assert not torch.allclose(model(observation, targets)["total"], before["total"])


def test_a_missing_target_masks_its_term():
    model, observation, targets = make()
    targets.observed_labels[0] = NO_LABEL
    targets.has_future_frames[1] = False
    losses = model(observation, targets)
    assert (losses["observed_action"] == 0).tolist() == [True, False, False, False, False]
    assert (losses["future_features"] == 0).tolist() == [False, True, False, False, False]


def test_a_act_predicts_without_the_reverse_path():
    model, observation, _ = make()
    assert reached(model, model.classifier(model.represent(observation))) == {G_A, V_A}


def test_the_default_size_is_the_papers():
    with torch.device("meta"):
        model = build_model(
            replace(NEXT_ACTION, feature_dim=1024, num_classes=2513), AnticipationSettings()
        )
    for translator in (model.forward_translator, model.reverse_translator):
        sizes = [(x.self_attn.num_heads, x.linear1.weight.shape) for x in translator.layers]
        assert sizes == [(8, (512, 1024))] * 2
    assert model.classifier.weight.shape == (2513, 1024)
    assert model.experience.hidden.weight.shape == (2513, 2513)


@pytest.mark.parametrize("shape", [NEXT_ACTION, DENSE])
@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_learn_a_tiny_set_with_all_its_parameters(name, shape):
    translator = "gated" if shape is DENSE else "transformer"
    model, observation, targets = make(shape, model=name, width=32, translator=translator)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(120):
        optimiser.zero_grad()
        model(observation, targets)["total"].mean().backward()
        optimiser.step()
    assert all(parameter.grad is not None for parameter in model.parameters())  # DDP needs this.
    logits = model.eval().classifier(model.represent(observation))
    assert (logits.argmax(dim=-1) == targets.future_labels).float().mean() > 0.9


@pytest.mark.parametrize("first", [0, 4])
def test_a_layer_gives_the_later_outputs_of_torchs_own(first):
    ours = AttentionLayer(16)
    theirs = torch.nn.TransformerEncoderLayer(16, 8, 8, 0, batch_first=True, norm_first=True)
    theirs.load_state_dict(ours.state_dict())
    tokens, hidden = torch.randn(3, 6, 16), torch.arange(6) == torch.arange(3)[:, None]
    expected = theirs(tokens, src_key_padding_mask=hidden)[:, first:]
    torch.testing.assert_close(ours(tokens, hidden, first), expected)
