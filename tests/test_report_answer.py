"""What the report says, on runs whose every figure is given by hand."""

import math
from types import SimpleNamespace

import pytest

from orchestrator.record.records import State
from orchestrator.record.run import Range
from orchestrator.report.classes import NUM_COLOURS, by_frequency, class_results, legend
from orchestrator.report.comparison import pair
from orchestrator.report.compute import Clock, Compute, reproducing_command
from orchestrator.report.cycles import Cycles
from orchestrator.report.search import edges, importance
from orchestrator.report.snapshot import Snapshot
from orchestrator.report.verdicts import verdicts
from tests.report_support import Forged, breakdown, searched


@pytest.fixture
def forged(tmp_path):
    return Forged(tmp_path / "run")


def verdict_on(run, topic):
    [found] = [verdict for verdict in verdicts(Snapshot.of(run)) if topic in verdict.claim]
    return found


@pytest.mark.parametrize(
    ("defaults", "tone", "words"),
    [
        ([28, 38.1, 47.9], "good", "+2.00 points (95% interval over 3 seeds: +1.75 to +2.25)"),
        ([32, 42.1, 51.9], "bad", "loses to the default settings."),
        ([27, 41, 46], "unclear", "cannot be told from the default settings."),
        ([28, 38, 48], "unclear", "the very same amount on every seed, so chance cannot be ruled"),
        ([28], "unclear", "beats the default settings on one seed, so chance cannot be ruled out"),
    ],
)
def test_the_winner_is_judged_against_the_defaults_seed_by_seed(forged, defaults, tone, words):
    forged.trial(0, 10).trial(1, 90).refits(0, defaults).refits(1, [30, 40, 50][: len(defaults)])
    found = verdict_on(forged.finish(), "default")
    assert found.tone == tone
    assert words in f"{found.claim} {found.evidence}"


@pytest.mark.parametrize(("gains", "tone"), [((3, 3.2, 2.9), "good"), ((9, -1, 1), "unclear")])
def test_a_gain_must_also_hold_over_the_splits(forged, gains, tone):
    for split, gain in enumerate(gains, 1):
        forged.trial(0, 10, split=split).trial(1, 90, split=split)
        forged.refits(0, [30, 31, 32], split=split)
        forged.refits(1, [30 + gain, 31.1 + gain, 31.9 + gain], split=split)
    found = verdict_on(forged.finish(), "default")
    assert (found.tone, "on 2 of 3 splits" in found.claim) == (tone, tone == "unclear")
    assert "; over 3 splits: " in found.evidence


def test_cycles_are_judged_by_the_refits_and_not_by_validation(forged):
    run = forged.trial(0, 10, 60, 90).refits(0, [30, 31, 32], base=[32, 33.1, 33.9]).finish()
    assert verdict_on(run, "cycles").claim == "The cycles lower the refits' score."
    assert verdict_on(run, "baseline").claim.endswith("strongest simple baseline (repeat last).")


def test_a_gain_on_the_list_that_chose_it_is_no_proof(forged):
    forged.trial(0, 10).trial(1, 10, 90).refits(0, [9, 10, 11.1], subset="validation")
    run = forged.refits(1, [30, 31, 32], base=[20, 21.1, 22], subset="validation").finish()
    for found in (verdict_on(run, "cycles"), verdict_on(run, "default")):
        assert (found.tone, found.claim.endswith("which is no proof.")) == ("unclear", True)


def test_failed_defaults_are_named_with_their_reason(forged):
    forged.trial(0, 10).trial(1, 90).trial(0, seed=1, state=State.FAILED, reason="base: NaN")
    run = forged.refits(1, [30]).finish()
    assert "split1-trial0-refit1 failed in base: NaN" in verdict_on(run, "default").evidence
    assert verdict_on(run, "failed").claim == "1 refit failed."


@pytest.mark.parametrize(("scores", "kept_all"), [((1, 2, 3, 4, 5), True), ((1, 5, 3), False)])
def test_edges_are_found_on_the_scale_that_was_searched(forged, scores, kept_all):
    settings = {"lambda_s": 0.12, "lambda_p": 0.3, "lambda_c": 8.5, "cycles": 4}
    forged.trial(0, 0.5).trial(1, *scores, settings=settings)
    expected = [("lambda_s", "low"), ("lambda_c", "high"), *[("cycles", "high")] * kept_all]
    assert list(edges(Snapshot.of(forged.run))) == expected
    assert "Near the low end: lambda_s." in verdict_on(forged.run, "edge").evidence


@pytest.mark.parametrize(("mixup", "expected"), [(0, []), (0.4, [("mixup", "high")])])
def test_a_range_from_zero_has_no_lower_edge(tmp_path, mixup, expected):
    forged = Forged(tmp_path / "run", {"mixup": Range(low=0, high=0.4, log=False, whole=False)})
    forged.trial(0, 0.5, settings={"mixup": mixup})
    assert list(edges(Snapshot.of(forged.run))) == expected


def test_a_class_keeps_its_colour_unless_the_page_has_too_many():
    def timeline(*names):
        return SimpleNamespace(past=[(name, 1) for name in names], future=[], forecast=[], shown=[])

    first, second, crowded = timeline("a", "b"), timeline("b", "c"), timeline(*range(NUM_COLOURS))
    assert legend(first, [first, second]) == {"a": 0, "b": 1}
    assert legend(second, [first, second]) == {"b": 1, "c": 2}
    assert legend(second, [crowded, second]) == {"b": 0, "c": 1}


def test_importance_finds_the_setting_that_matters_and_none_in_noise(tmp_path):
    def found(name, num_trials, score_of):
        return importance(Snapshot.of(searched(tmp_path / name, num_trials, score_of).run))

    def peaked(settings, rng):
        return 50 - 10 * abs(math.log10(settings["lambda_p"]) - 0.5) + rng.normal()

    assert found("peaked", 40, peaked).clear == ["lambda_p"]
    assert found("noise", 40, lambda _, rng: rng.uniform(20, 30)).clear == []
    assert found("few", 8, peaked) is found("alike", 10, lambda *_: 100) is None


def test_the_plateau_and_each_cycles_cost(forged):
    forged.trial(0, 10, 20, 30).trial(1, 10).trial(2, 10, 20, 19)
    forged.trial(3, 10, 20, 30, 30.1, settings={"cycles": 4})  # The rule stopped it.
    cycles = Cycles.of(Snapshot.of(forged.run))
    assert (len(cycles.trials), cycles.plateaus) == (3, [1, 2])
    assert cycles.mean_seconds() == {0: 40, 1: 10, 2: 10, 3: 10}


def test_compute_counts_reuse_as_saved_and_no_pause_as_time(forged):
    forged.trial(0, 10, 20, 30).trial(1, 5, state=State.PRUNED, epochs=1).trial(2, 9)
    stopped_at, forged.now = forged.now, forged.now + 86_400
    forged.trial(3, 5, state=State.INTERRUPTED, epochs=2).refits(0, [30])
    store = forged.run.open_records()
    (reuser := store.get("split1-trial2")).rounds[0].reused = True
    (interrupted := store.get("split1-trial3")).ended_at += 86_400
    store.write(reuser), store.write(interrupted)

    snapshot = Snapshot.of(forged.run)
    saved = {"pruning": 30, "leaving out cycles": 20, "reusing rounds": 40}
    assert Compute.of(snapshot) == Compute(60 + 10 + 20, 40, saved)
    clock = Clock(snapshot.records)
    assert (clock.total_s, clock.at(stopped_at), clock.at(forged.now)) == (170, 110, 170)


def test_the_command_has_the_trials_and_seeds_that_ran(tmp_path):
    start = "python -m orchestrator.sweep dense --data '/my data'"
    forged = Forged(tmp_path / "run", command=f"{start} --trials 50 --time-budget 60s --seeds 3")
    forged.trial(0, 20).trial(1, 10).refits(0, [30, 31])
    assert "--trials 50" in reproducing_command(Snapshot.of(forged.run))
    assert reproducing_command(Snapshot.of(forged.finish())) == f"{start} --trials 2 --seeds 2"


def test_classes_are_pooled_over_seeds_and_weighed_by_split():
    seeds = [breakdown(scores=[10, 0]), breakdown(scores=[30, 0])]
    results = class_results({1: seeds, 2: [breakdown(["stir", "cut"], [1, 50])]})["action"]
    assert [(r.name, r.count) for r in results] == [("cut", 302), ("stir", 201), ("pour", 101)]
    assert results[0].score == pytest.approx((201 * 20 + 101 * 50) / 302)
    many = class_results({1: [breakdown([str(number) for number in range(300)])]})["action"]
    assert [band.count for band in by_frequency(many)] == [2, 4, 16, 78, 200]


def compared(tmp_path, scores=(32, 42.1, 51.9), split=1, finish=True, facts=None, **options):
    first = Forged(tmp_path / "a").trial(0, 10).refits(0, [30, 40, 50])
    first.trial(0, 10, split=2).refits(0, [1, 1, 1], split=2).finish()
    other = Forged(tmp_path / "b", **facts or {}).trial(0, 10, split=split)
    other.refits(0, scores, split=split, **options)
    runs = {"a": first.run, "b": other.finish() if finish else other.run}
    return pair({name: Snapshot.of(run) for name, run in runs.items()}, "a", "b")


def test_runs_are_paired_on_the_splits_and_seeds_that_both_have(tmp_path):
    found = breakdown(scores=[90, 50])
    pairing = compared(tmp_path, (32, 42.1), found=found, facts={"data_fingerprint": "other"})
    assert pairing.verdict.claim == "b scores higher than a."
    for words in ("+2.05 points", "2 seeds on split 1", "their prepared data differs"):
        assert words in pairing.verdict.evidence
    assert [(change.name, change.score) for change in pairing.changes] == [("cut", -10)]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"finish": False}, "b has no refits' scores yet"),
        ({"facts": {"synthetic": True}}, "synthetic"),
        ({"metric": "top1"}, "scored by top-1 accuracy"),
        ({"subset": "validation"}, "scored on validation data"),
        ({"split": 3}, "no split in common"),
        ({"found": breakdown(truth="other")}, "different samples or labels"),
    ],
)
def test_runs_that_sat_different_tests_are_not_compared(tmp_path, options, reason):
    pairing = compared(tmp_path, **options)
    assert (pairing.verdict.claim, pairing.chart) == ("b is not comparable with a.", None)
    assert reason in pairing.verdict.evidence
