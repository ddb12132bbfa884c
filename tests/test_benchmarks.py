"""The arithmetic of `make bench`, on a record whose times are known."""

import math

from benchmarks import measures
from orchestrator.record.records import ChainRecord, RoundRecord, State
from trainables.rounds import Epoch, Step


def round_of(cycle, spans, ended_at, state=State.COMPLETE, reused=False):
    epochs = [
        Epoch(number=number, ended_at=end, seconds=end - start, score=0, metrics={})
        for number, (start, end) in enumerate(spans, 1)
    ]
    facts = {"state": state, "ended_at": ended_at, "reused": reused}
    return RoundRecord(step=Step(cycle, "action"), key="", epochs=epochs, **facts)


def trial_of(number, score, *rounds):
    facts = {"split": 1, "seed": 0, "settings": {}, "code_version": ""}
    end = {"state": rounds[-1].state, "ended_at": rounds[-1].ended_at}
    return ChainRecord(trial=number, score=score, rounds=list(rounds), **facts, **end)


def test_times_count_each_pause_once_and_only_complete_trials_reach_a_score():
    base = [(10, 12), (13, 15)]
    trials = [
        trial_of(0, 50, round_of(0, base, 18), round_of(1, [(20, 21)], 22)),
        trial_of(1, 70, round_of(0, [(25, 27)], 28, State.PRUNED)),
        trial_of(2, 50, round_of(0, base, 29, reused=True)),
        trial_of(3, 60, round_of(0, [(33, 35)], 36)),
    ]
    assert measures.epochs_s(trials) == 4 + 1 + 2 + 2
    assert measures.usual_saving_s(trials) == (3 + 1) / 2
    assert measures.cost_per_trial_s(trials, saving_s=1) == (4 + 6) / 2
    assert measures.cost_per_round_s(trials, saving_s=1) == (1 + 4) / 4
    assert measures.idle_s(trials, saving_s=1) == 4 + 6 + 1 + 4
    assert measures.idle_s(trials, saving_s=1, groups=2) == 26 - 11 / 2
    assert [measures.reached_at(trials, score) for score in (50, 55, 70)] == [22, 36, math.inf]
