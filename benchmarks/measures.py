"""What the records of chains say about time. The rivals keep the same records as we do."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean, median

from orchestrator.chains.cycle_rule import BASE
from orchestrator.record.records import ChainRecord, RoundRecord, State, ranked
from orchestrator.report.compute import seconds_of

Chains = Sequence[ChainRecord]


def first_step_at(chains: Chains) -> float:
    return min(e.ended_at - e.seconds for round_ in _trained(chains) for e in round_.epochs)


def last_work_at(chains: Chains, saving_s: float = 0) -> float:
    """`saving_s` is how long a base round works on after its last epoch, as in all that follow."""
    return max(r.epochs[-1].ended_at + saving_s * _saves(r) for r in _trained(chains))


def epochs_s(chains: Chains) -> float:
    """Training and validation."""
    return seconds_of(_trained(chains))


def usual_saving_s(chains: Chains) -> float:
    """Computing and writing representations. In our chains, it includes storing them safely."""
    saved = filter(_saves, _trained(chains))
    return median((r.ended_at or 0) - r.epochs[-1].ended_at for r in saved)


def idle_s(chains: Chains, saving_s: float, groups: int = 1) -> float:
    """What the average group spent on anything but work, from the first step to the last work."""
    work_s = epochs_s(chains) + saving_s * sum(map(_saves, _trained(chains)))
    return last_work_at(chains, saving_s) - first_step_at(chains) - work_s / groups


def cost_per_trial_s(trials: Chains, saving_s: float) -> float:
    """The mean pause between trials that ran one at a time."""
    spans = sorted(
        (first_step_at([t]), last_work_at([t], saving_s)) for t in trials if _trained([t])
    )
    return fmean(start - end for (_, end), (start, _) in pairwise(spans))


def cost_per_round_s(trials: Chains, saving_s: float) -> float:
    """All pauses inside those trials, those for a pruner's verdict too, over all their rounds."""
    pauses_s = sum(idle_s([trial], saving_s) for trial in trials if _trained([trial]))
    return pauses_s / len(_trained(trials))


def reached_at(chains: Chains, score: float) -> float:
    """When the first trial with at least this score was complete. Infinite if none was."""
    good = (trial for trial in ranked(chains) if trial.score is not None and trial.score >= score)
    return min((trial.ended_at for trial in good if trial.ended_at), default=math.inf)


def _trained(chains: Iterable[ChainRecord]) -> list[RoundRecord]:
    return [r for chain in chains for r in chain.rounds if r.epochs and not r.reused]


def _saves(round_: RoundRecord) -> bool:
    return round_.step == BASE and round_.state == State.COMPLETE
