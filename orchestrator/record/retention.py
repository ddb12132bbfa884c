"""Which rounds stay on disk. The curves and scores of all the others stay in their records."""

from collections.abc import Collection, Iterable
from itertools import groupby

from pydantic import ValidationError

from orchestrator.record.records import ChainRecord, ranked
from orchestrator.record.run import Run
from orchestrator.record.summary import Summary

NUM_BEST_TRIALS = 3

TrialId = tuple[int, int]
"""A split and a trial's number in it."""


def needed(chains: Collection[ChainRecord], reported: Collection[TrialId]) -> list[ChainRecord]:
    """Unfinished chains, each split's best trials, and the refits and rows of its winner.

    A `reported` winner counts as one until a new summary replaces it.
    """
    best, winners = set(reported), set(reported)
    by_split = sorted(ranked(chains), key=lambda trial: trial.split)
    for _, trials in groupby(by_split, lambda trial: trial.split):
        ids = [(trial.split, trial.trial) for trial in trials]
        best.update(ids[:NUM_BEST_TRIALS])
        winners.add(ids[0])
    return [
        chain
        for chain in chains
        if not chain.state.is_final
        or (chain.split, chain.trial) in (best if chain.is_trial else winners)
    ]


class Keeper:
    """Follows the records, and removes the rounds that no needed chain has.

    A chain lists a round before it looks for it, so none is removed from under it.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        chains = [*run.open_records().all(), *run.open_records(of_rows=True).all()]
        self._chains = {chain.name: chain for chain in chains}

    def note(self, chain: ChainRecord) -> None:
        self._chains[chain.name] = chain

    def tidy(self) -> None:
        chains = needed(self._chains.values(), _reported(self._run))
        self._chains = {chain.name: chain for chain in chains}
        unfinished = (chain for chain in chains if not chain.state.is_final)
        self._run.store.keep_only(_keys(chains), _keys(unfinished))


def _keys(chains: Iterable[ChainRecord]) -> set[str]:
    return {round_.key for chain in chains for round_ in chain.rounds}


def _reported(run: Run) -> list[TrialId]:
    summary = stored_summary(run)
    return [(split.split, split.trial) for split in summary.splits] if summary else []


def stored_summary(run: Run) -> Summary | None:
    """None if it is missing or damaged, as the record gives it again."""
    try:
        return Summary.model_validate_json(run.summary.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
