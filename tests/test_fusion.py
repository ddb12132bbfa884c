import numpy as np
import pytest
import torch
from torch.nn import functional

from tests.support import CPU, setup_of, train_chain
from trainables.rounds import Trained
from trainables.tasks import open_task
from trainables.training.assessment import assess, assess_fusion
from trainables.training.fusion import fit_weights, fused


def test_weights_go_to_the_model_that_is_right_and_are_even_on_a_tie(epic):
    task = open_task(setup_of(epic))

    def right(views):
        return functional.one_hot(torch.from_numpy(task.labels(views)), task.num_classes).float()

    def wrong(views):
        return -100 * right(views)

    assert fit_weights(task, [wrong, right, wrong]) == (0, 1, 0)
    assert fit_weights(task, [right] * 3) == pytest.approx([1 / 3] * 3)
    views = task.views("validation")
    np.testing.assert_allclose(fused([right, wrong], [0.75, 0.25])(views), -24.25 * right(views))


def test_weights_are_fitted_without_test_data_and_refits_only_replay_them(dense, tmp_path):
    def members(**role):
        setups = [setup_of(dense, cycles=0, model=model, **role) for model in ("se", "pv")]
        return [Trained(setup, tuple(train_chain(setup, tmp_path)[0])) for setup in setups]

    assert list(assess_fusion(members(), (), None, CPU).final) == ["validation"]
    refits = members(seed=1, refit=True)
    for weights, member in zip([(1, 0), (0, 1)], refits, strict=True):
        together = assess_fusion(refits, weights, None, CPU)
        assert together.fusion_weights == weights
        assert together.final == assess(member.setup, member.links, None, CPU).final
        assert list(together.final) == ["test"]
