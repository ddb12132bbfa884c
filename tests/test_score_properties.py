"""The metrics against their definitions, written as plain loops, and what must not change them."""

from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.properties import seeded
from trainables.scores import moc, next_action, recognition
from trainables.scores.submission import Submission
from trainables.scores.vocabulary import KINDS, PARTS, Vocabulary

RNGS = st.integers(0, 2**32).map(np.random.default_rng)
GROUPS = ("unseen", "tail_verb", "tail_noun", "tail_action")


@st.composite
def predictions(draw):
    """[n, C] scores, with many ties or with few, and [n] labels."""
    rng, count, num_classes = draw(RNGS), draw(st.integers(1, 12)), draw(st.integers(1, 9))
    scores = rng.integers(draw(st.sampled_from([2, 1000])), size=(count, num_classes))
    return np.float32(scores), rng.integers(num_classes, size=count)


def rank_losing_ties(scores, label):
    return sum(score >= scores[label] for other, score in enumerate(scores) if other != label)


def mean_by_class(hits, labels):
    pairs = list(zip(hits, labels, strict=True))
    return 100 * fmean(fmean(hit for hit, own in pairs if own == label) for label in set(labels))


def leaderboard(scores, labels, groups):
    truth = next_action.Truth(dict.fromkeys(KINDS, labels), groups)
    return next_action.leaderboard(truth, dict.fromkeys(KINDS, next_action.tally(scores, labels)))


@seeded(80)
@given(predictions(), RNGS)
def test_the_leaderboard_follows_its_definitions(predicted, rng):
    scores, labels = predicted
    groups = {name: rng.random(len(labels)) < 0.4 for name in GROUPS}
    groups |= {f"many_shot_{p}": (rng.random(scores.shape[1]) < 0.6)[labels] for p in PARTS}
    ranks = np.array(list(map(rank_losing_ties, scores, labels)))
    choices = [
        max(range(len(own)), key=lambda n: (own[n], n != label, -n))
        for own, label in zip(scores, labels, strict=True)
    ]
    verbs, nouns = groups["many_shot_verb"], groups["many_shot_noun"]
    expected = {"samples": len(labels)}
    for kind in KINDS:
        expected |= {f"top{k}_{kind}": 100 * fmean(ranks < k) for k in (1, 5)}
        either, both = {"verb": [verbs] * 2, "noun": [nouns] * 2}.get(
            kind, [verbs | nouns, verbs & nouns]
        )
        subsets = {"overall": labels >= 0, "unseen": groups["unseen"], "many_shot": either}
        for name, members in (subsets | {"tail": groups[f"tail_{kind}"]}).items():
            if members.any():
                expected[f"recall5_{name}_{kind}"] = mean_by_class(
                    ranks[members] < 5, labels[members]
                )
        if both.any():
            expected[f"recall_many_shot_{kind}"] = mean_by_class(ranks[both] == 0, labels[both])
            expected[f"precision_many_shot_{kind}"] = 100 * fmean(
                sum(ranks[labels == label] == 0) / max(1, choices.count(label))
                for label in set(labels[both])
            )
    assert leaderboard(scores, labels, groups) == pytest.approx(expected)


@seeded(40)
@given(predictions(), RNGS)
def test_the_leaderboard_ignores_order_scale_numbering_and_repetition(predicted, rng):
    scores, labels = predicted
    unseen = rng.random(len(labels)) < 0.5
    usual = leaderboard(scores, labels, {"unseen": unseen})
    twice = rng.permutation(np.tile(np.arange(len(labels)), 2))
    renamed = rng.permutation(scores.shape[1])
    moved = np.sqrt(scores[twice][:, np.argsort(renamed)]) - 7
    found = leaderboard(moved, renamed[labels[twice]], {"unseen": unseen[twice]})
    assert found == pytest.approx(usual | {"samples": 2 * len(labels)})


@seeded(40)
@given(predictions(), RNGS, st.sampled_from(["top5_action", "recall5_overall_action"]))
def test_a_better_score_for_a_label_never_lowers_what_selects(predicted, rng, metric):
    def score(own):
        truth = next_action.Truth({"action": labels}, {})
        return next_action.score(truth, {"action": next_action.tally(own, labels)}, metric)

    scores, labels = predicted
    better = scores + np.eye(scores.shape[1])[labels] * rng.integers(500, size=(len(labels), 1))
    assert 0 <= score(scores).value <= score(better).value <= 100 + 1e-9
    assert fmean(score(scores).contributions) == pytest.approx(score(scores).value)


@seeded(30)
@given(RNGS, st.integers(1, 6))
def test_time_to_action_is_the_mean_of_the_longest_horizons_with_a_hit(rng, count):
    ranks = rng.integers(3, 12, size=(len(next_action.HORIZONS_S), count))
    truth = next_action.Truth({"action": np.zeros(count, int)}, {})
    tallies = [{"action": np.stack([own, own], axis=1)} for own in ranks]
    longest = [next((2 - n / 4 for n, rank in enumerate(own) if rank < 5), 0) for own in ranks.T]
    found = next_action.over_horizons(truth, tallies, "top5_action")
    assert found["time_to_action_s_action"] == pytest.approx(fmean(longest))


@seeded(30)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, unique=True), RNGS)
def test_verbs_and_nouns_sum_their_actions_and_a_file_ranks_them_alike(pairs, rng):
    vocabulary, logits = Vocabulary(*zip(*pairs, strict=True)), rng.normal(size=(1, len(pairs)))
    scores, probabilities = vocabulary.scores(logits), np.exp(logits[0]) / np.exp(logits).sum()
    for part, own in zip(PARTS, np.transpose(pairs), strict=True):
        expected = [sum(probabilities[own == n]) for n in range(max(own) + 1)]
        assert scores[part][0] == pytest.approx(expected, abs=1e-6)

    entry = {part: {str(n): float(x) for n, x in enumerate(scores[part][0])} for part in PARTS}
    entry["action"] = {"{},{}".format(*pairs[n]): logits[0, n] for n in rng.permutation(len(pairs))}
    labels = vocabulary.labels(rng.integers(len(pairs), size=1))
    tallies, _ = Submission("file", {"1": entry}).tallies(["1"], labels, vocabulary)
    for kind in KINDS:
        assert tallies[kind][0, 0] == rank_losing_ties(scores[kind][0], labels[kind][0])


@seeded(50)
@given(predictions(), RNGS)
def test_recognition_follows_its_definitions_in_any_order(predicted, rng):
    scores, labels = predicted
    best_first = [sorted(range(len(own)), key=lambda n: -own[n]) for own in scores]
    ranks = np.array([own.index(label) for own, label in zip(best_first, labels, strict=True)])
    expected = {f"top{k}": 100 * fmean(ranks < k) for k in (1, 5)}
    expected |= {"mean_class_accuracy": mean_by_class(ranks == 0, labels), "samples": len(labels)}
    order = rng.permutation(len(labels))
    found = recognition.score(recognition.ranks(scores[order], labels[order]), labels[order])
    assert found.metrics == pytest.approx(expected)
    assert fmean(found.contributions) == pytest.approx(found.value)


@seeded(50)
@given(st.lists(st.integers(10, 60), min_size=1, max_size=4), st.integers(1, 4), RNGS)
def test_mean_over_classes_follows_its_definition_in_any_order_and_numbering(lengths, count, rng):
    truths = [rng.integers(count, size=length) for length in lengths]
    forecasts = [rng.integers(count, size=rng.integers(length)) for length in lengths]
    expected = {}
    for observed in (0.2, 0.3):
        for predicted in (0.1, 0.2, 0.3, 0.5):
            frames = [
                (n < len(forecast) and forecast[n] == label, label)
                for truth, forecast in zip(truths, forecasts, strict=True)
                for end in [int((observed + predicted) * len(truth))]
                for n, label in enumerate(truth[int(observed * len(truth)) : end])
            ]
            name = f"moc_obs{100 * observed:.0f}_pred{100 * predicted:.0f}"
            expected[name] = mean_by_class(*zip(*frames, strict=True))
    expected |= {"moc": fmean(expected.values()), "videos": len(lengths)}

    renamed = rng.permutation(count + 2)  # Two classes never occur.
    tallies = [
        [moc.tally(renamed[truths[v]], renamed[forecasts[v]], a, count + 2) for a in (0.2, 0.3)]
        for v in rng.permutation(len(lengths))
    ]
    found = moc.score(np.array(tallies))
    assert found.metrics == pytest.approx(expected)
    assert fmean(found.contributions) == pytest.approx(found.value)
