"""The questions that a researcher brings to a sweep, answered in plain sentences."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from orchestrator.record.intervals import LEVEL, Finding
from orchestrator.record.records import DEFAULT_TRIAL, State
from orchestrator.report.result import Result, Scores
from orchestrator.report.search import EDGE, edges
from orchestrator.report.snapshot import Snapshot
from orchestrator.report.wording import count, interval, listed, on_splits, signed, words

Tone = Literal["good", "bad", "unclear", "warning"]


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    claim: str
    evidence: str


def verdicts(snapshot: Snapshot) -> list[Verdict]:
    found: list[Verdict | None] = []
    if result := snapshot.result:
        found += [_on_baselines(result), _on_defaults(snapshot, result), _on_cycles(result)]
    return list(filter(None, [*found, _on_edges(snapshot), _on_failures(snapshot)]))


def judge(gain: Scores, *, higher: str, lower: str, unclear: str, note: str = "") -> Verdict:
    """A claim stands only if no interval, over the seeds or over the splits, includes zero."""
    axes = {"seed": gain.over_seeds, "split": gain.over_splits}
    spreads = {
        count(len(figure.values), noun): figure
        for noun, figure in axes.items()
        if figure.finding not in (Finding.ONE_VALUE, Finding.NO_SPREAD)
    }
    claim = higher if gain.mean > 0 else lower
    difference = f"The difference is {signed(gain.mean)} points"
    if not spreads:
        how = "by the very same amount on every seed" if gain.num_seeds > 1 else "on one seed"
        claim = f"{claim} {how}, so chance cannot be ruled out" if gain.mean else unclear
        evidence = f"{difference}. More --seeds would give it an interval. {note}"
        return Verdict("unclear", f"{claim}.", evidence.strip())

    told = [f"over {over}: {interval(own, of_gain=True)}" for over, own in spreads.items()]
    evidence = f"{difference} ({LEVEL:.0%} interval {'; '.join(told)}). {note}".strip()
    in_doubt = [figure.finding == Finding.UNCLEAR for figure in spreads.values()]
    if not any(in_doubt):
        return Verdict("good" if gain.mean > 0 else "bad", f"{claim}.", evidence)
    if in_doubt[0]:
        return Verdict("unclear", f"{unclear}.", evidence)
    splits = gain.over_splits.values
    where = (
        f"on average and on {sum(own * gain.mean > 0 for own in splits)} of {len(splits)} splits"
    )
    return Verdict("unclear", f"{claim} {where}, but they vary too much to be sure.", evidence)


def _unless_selected(verdict: Verdict, result: Result, chosen: str) -> Verdict:
    """A gain proves nothing on the list that chose it."""
    if result.summary.subset == "test" or verdict.tone != "good":
        return verdict
    claim = f"{verdict.claim[:-1]}, but on the list that chose {chosen}, which is no proof."
    return Verdict("unclear", claim, verdict.evidence)


def _on_baselines(result: Result) -> Verdict | None:
    if not (name := next(iter(result.baselines), None)):
        return None
    rival = f"the strongest simple baseline ({words(name)})"
    return judge(
        result.winner - result.baselines[name],
        higher=f"The winner beats {rival}",
        lower=f"The winner loses to {rival}",
        unclear=f"The winner cannot be told from {rival}",
    )


def _on_defaults(snapshot: Snapshot, result: Result) -> Verdict:
    splits = result.summary.splits
    unbeaten = [split.split for split in splits if split.trial == DEFAULT_TRIAL]
    if len(unbeaten) == len(splits):
        if sum(result.summary.trials.values()) == len(splits):
            return Verdict("unclear", "Nothing was searched.", "There was one trial of each split.")
        return Verdict("unclear", "The default settings won.", "No trial beat them on validation.")
    if not result.has_defaults:
        lacking = [split.split for split in splits if split.split not in result.defaults.by_split]
        own = (r for r in snapshot.records if r.trial == DEFAULT_TRIAL and r.split in lacking)
        failed = next((record for record in own if record.state == State.FAILED), None)
        cause = "they have no refits by the same version of the code"
        cause = f"{failed.name} failed in {failed.reason}" if failed else cause
        claim = "The winner cannot be set against the default settings."
        return Verdict("warning", claim, f"They have no score {on_splits(lacking)}, as {cause}.")
    verdict = judge(
        result.winner - result.defaults,
        higher="The winner beats the default settings",
        lower="The winner loses to the default settings",
        unclear="The winner cannot be told from the default settings",
        note=f"The defaults themselves won {on_splits(unbeaten)}." if unbeaten else "",
    )
    return _unless_selected(verdict, result, "it")


def _on_cycles(result: Result) -> Verdict:
    if not result.has_cycles:
        return Verdict("unclear", "The winner uses no cycles.", "It is the base model alone.")
    without = [split.split for split in result.summary.splits if not split.best_cycle]
    verdict = judge(
        result.winner - result.without_cycles,
        higher="The cycles raise the refits' score",
        lower="The cycles lower the refits' score",
        unclear="The cycles make no clear difference to the refits' score",
        note=f"No cycle was kept {on_splits(without)}." if without else "",
    )
    return _unless_selected(verdict, result, "them")


def _on_edges(snapshot: Snapshot) -> Verdict | None:
    if not (found := edges(snapshot)):
        return None
    cases = defaultdict(list)
    for (name, end), splits in found.items():
        cases[end].append(name + f" {on_splits(splits)}" * (len(snapshot.splits) > 1))
    places = " ".join(f"Near the {end} end: {'; '.join(own)}." for end, own in cases.items())
    return Verdict(
        "warning",
        f"The {'winner' if snapshot.result else 'leader'} lies on the edge of "
        f"{count(len({name for name, _ in found}), 'range')}.",
        f"{places} Chance puts one value in {1 / (2 * EDGE):.0f} there, so widen a range only "
        "if other good trials crowd its edge too.",
    )


def _on_failures(snapshot: Snapshot) -> Verdict | None:
    if not (groups := snapshot.failures()):
        return None
    num_trials = snapshot.states[State.FAILED]
    counts = {"trial": num_trials, "refit": sum(map(len, groups)) - num_trials}
    claim = f"{listed(count(n, noun) for noun, n in counts.items() if n)} failed."
    others = " The other reasons are under Failures." * bool(groups[1:])
    first = groups[0][0]
    return Verdict("warning", claim, f"{first.name} failed in {first.reason}.{others}")
