"""What the records of chains say about time. The rivals keep the same records as we do."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from orchestrator.chains.cycle_rule import BASE
from orchestrator.record.records import ChainRecord, RoundRecord, State, ranked
from orchestrator.report.compute import seconds_of

Chains = Sequence[ChainRecord]


def first_step_at(chains: Chains) -> float:
    return min(e.ended_at - e.seconds for round_ in _trained(chains) for e in round_.epochs)


def last_work_at(chains: Chains) -> float:
    return max(round_.epochs[-1].ended_at + _saving_s(round_) for round_ in _trained(chains))


def epochs_s(chains: Chains) -> float:
    """Training and validation."""
    return seconds_of(_trained(chains))


def work_s(chains: Chains) -> float:
    """The epochs, and the end of each base round, which computes and stores representations."""
    return epochs_s(chains) + sum(map(_saving_s, _trained(chains)))


def idle_s(chains: Chains, groups: int = 1) -> float:
    """What the average group spent on anything but work, from the first step to the last work."""
    return last_work_at(chains) - first_step_at(chains) - work_s(chains) / groups


def cost_per_trial_s(trials: Chains) -> float:
    """The mean pause between trials that ran one at a time."""
    spans = sorted((first_step_at([t]), last_work_at([t])) for t in trials if _trained([t]))
    return fmean(start - end for (_, end), (start, _) in pairwise(spans))


def cost_per_round_s(trials: Chains) -> float:
    """All pauses inside those trials, those for a pruner's verdict too, over all their rounds."""
    return sum(idle_s([trial]) for trial in trials if _trained([trial])) / len(_trained(trials))


def reached_at(chains: Chains, score: float) -> float:
    """When the first trial with at least this score was complete. Infinite if none was."""
    good = (trial for trial in ranked(chains) if trial.score is not None and trial.score >= score)
    return min((trial.ended_at for trial in good if trial.ended_at), default=math.inf)


def _trained(chains: Iterable[ChainRecord]) -> list[RoundRecord]:
    return [r for chain in chains for r in chain.rounds if r.epochs and not r.reused]


def _saving_s(round_: RoundRecord) -> float:
    if round_.step == BASE and round_.state == State.COMPLETE and round_.ended_at:
        return round_.ended_at - round_.epochs[-1].ended_at
    return 0
