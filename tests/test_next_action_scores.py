import numpy as np
import pytest
import torch

from tests.next_action_support import demo_folder, guesser, oracle, task_of
from trainables.scores.next_action import Truth, leaderboard, over_horizons, score, tally
from trainables.scores.vocabulary import KINDS, Vocabulary


def truth_of(labels, **groups):
    members = {name: np.array(flags, bool) for name, flags in groups.items()}
    return Truth(dict.fromkeys(KINDS, np.array(labels)), members)


def tallies_of(ranks, choices=None):
    return dict.fromkeys(KINDS, np.array([ranks, choices or [0] * len(ranks)]).T)


def test_verbs_and_nouns_sum_their_actions_and_an_unused_class_gets_zero():
    scores = Vocabulary([2, 0, 2], [0, 0, 1]).scores(np.log([[0.35, 0.4, 0.25]]))
    assert scores["verb"][0].tolist() == pytest.approx([0.4, 0, 0.6])
    assert scores["noun"][0].tolist() == pytest.approx([0.75, 0.25])


def test_a_label_loses_every_tie():
    scores = np.array([[3.0, 1, 2], [3, 3, 1], [0, 0, 0], [np.nan, 1, 2]])
    assert tally(scores, np.zeros(4, int)).tolist() == [[0, 0], [1, 1], [2, 1], [2, 2]]


@pytest.mark.parametrize(("rank", "top1", "top5"), [(1, 100, 100), (5, 0, 100), (6, 0, 0)])
def test_top_k_counts_the_rank_of_the_label(tmp_path, rank, top1, top5):
    task = task_of(demo_folder(tmp_path, "epic"))
    views = task.views("validation")
    distances = (np.arange(task.num_classes) - task.labels(views) + rank - 1) % task.num_classes
    logits = torch.from_numpy(-distances).float()[:, None]
    metrics = task.score(views, task.tally(views, logits)).metrics
    assert (metrics["top1_action"], metrics["top5_action"]) == (top1, top5)


def test_mean_recall_averages_the_classes_present_and_so_do_its_contributions():
    truth, tallies = truth_of([7, 7, 7, 2]), tallies_of([0, 9, 9, 4])
    result = score(truth, tallies, "recall5_overall_action")
    assert result.value == pytest.approx((100 / 3 + 100) / 2)
    assert np.mean(result.contributions) == pytest.approx(result.value)
    assert result.metrics["top5_action"] == 50


def test_subsets_filter_samples_first_and_an_empty_one_is_left_out():
    truth = truth_of([7, 7, 7, 2], unseen=[1, 1, 0, 0], tail_verb=[0, 0, 0, 1], tail_noun=[0] * 4)
    metrics = leaderboard(truth, tallies_of([0, 9, 9, 4]))
    assert (metrics["recall5_unseen_action"], metrics["recall5_tail_verb"]) == (50, 100)
    assert not {"recall5_tail_noun", "recall5_tail_action", "recall_many_shot_verb"} & set(metrics)


def test_many_shot_actions_are_verb_or_noun_for_top_5_and_both_for_top_1():
    truth = truth_of(
        [0, 0, 1, 2, 3], many_shot_verb=[1, 1, 1, 1, 0], many_shot_noun=[1, 1, 1, 0, 0]
    )
    metrics = leaderboard(truth, tallies_of([0, 1, 9, 2, 9], choices=[0, 3, 0, 0, 0]))
    assert metrics["recall5_many_shot_action"] == pytest.approx((100 + 0 + 100) / 3)
    assert metrics["recall_many_shot_action"] == pytest.approx((50 + 0) / 2)
    # Action 0 is chosen four times, twice for samples that are not many-shot, and action 1 never.
    assert metrics["precision_many_shot_action"] == pytest.approx((25 + 0) / 2)
    assert metrics["recall_many_shot_verb"] == pytest.approx(50 / 3)


def test_time_to_action_is_the_earliest_hit_even_if_it_is_lost_again():
    ranks = np.full((8, 3), 9)
    ranks[1, 0] = ranks[6:, 1] = 4
    metrics = over_horizons(truth_of([0, 1, 2]), list(map(tallies_of, ranks)), "top5_action")
    assert metrics["time_to_action_s_action"] == pytest.approx((1.75 + 0.5 + 0) / 3)
    assert metrics["horizon_1.75s/top5_action"] == pytest.approx(100 / 3)
    assert metrics["horizon_2.00s/top5_action"] == metrics["top5_action"] == 0


@pytest.mark.parametrize("name", ["epic", "epic100"])
def test_the_report_asks_at_every_horizon_and_agrees_with_the_score_at_one_second(tmp_path, name):
    task = task_of(demo_folder(tmp_path, name))
    views, metric = task.views("validation"), task.data.description.metric
    quick = task.score(views, task.tally(views, guesser(task)(views)))
    report = task.report("validation", guesser(task))
    assert quick.metrics == pytest.approx({name: report[name] for name in quick.metrics})
    assert 0 < report[f"horizon_1.00s/{metric}"] == quick.value < 100

    def sure_from_half_a_second(views):
        return oracle(task)(views) * (task.observe(views).timing <= 0.5)[..., None]

    report = task.report("validation", sure_from_half_a_second)
    assert report["horizon_0.75s/top5_action"] == 0
    kept = len(views) / report["samples"]
    assert report["horizon_0.50s/top1_action"] == pytest.approx(100 * kept)
    assert report["time_to_action_s_action"] == pytest.approx(0.5 * kept)


def test_the_nearest_clips_beat_the_class_prior(epic_original, tmp_path):
    (tmp_path / "epic").symlink_to(epic_original)
    baselines = task_of(tmp_path / "epic").baselines("validation")
    prior, nearest = baselines["class_prior"], baselines["nearest_clips"]
    assert nearest["top5_action"] > prior["top5_action"] + 10
    assert nearest.keys() == prior.keys()
