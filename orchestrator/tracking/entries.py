"""What each MLflow run should hold, as a pure function of the record."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from orchestrator.chains.cycle_rule import BASE
from orchestrator.record.records import ChainRecord, Record, RoundRecord, State
from orchestrator.record.run import Definition
from orchestrator.record.summary import Summary
from trainables.data.prepared import Description
from trainables.files import digest, digest_files
from trainables.settings import as_text

RunPath = tuple[str, ...]
"""Names a run and its parents, below the sweep."""

SWEEP: RunPath = ()
ROWS = "ablations"
_WORST_FIRST = State.INTERRUPTED, State.FAILED


class Point(NamedTuple):
    name: str
    value: float
    step: int
    time: float


@dataclass
class Entry:
    """One MLflow run. Its curves grow while it lasts, and the rest follows when it ends.

    `artifacts` are texts by their file names. `children`, if given, are the only ones it may have.
    """

    path: RunPath
    name: str
    record: Record
    params: dict[str, str]
    tags: dict[str, str]
    curves: list[Point] = field(default_factory=list)
    results: dict[str, float | None] = field(default_factory=dict)
    artifacts: dict[str, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    children: set[RunPath] | None = None

    def copy(self) -> "Entry":
        record, tags = self.record.model_copy(), dict(self.tags)
        return replace(self, record=record, tags=tags, artifacts=dict(self.artifacts))

    def digest(self) -> str:
        """Curves never change unless the end time does."""
        files = [digest_files(path.parent, [path]) for path in self.files]
        ending = self.record.state, self.record.ended_at, len(self.curves)
        return digest([ending, self.params, self.tags, self.results, self.artifacts, files])


def sweep_entry(name: str, definition: Definition, data: Description) -> Entry:
    facts = {f"data.{name}": fact for name, fact in data.facts.items()}
    version = definition.code_version()
    return Entry(
        path=SWEEP,
        name=name + " (synthetic)" * definition.synthetic,
        record=Record(),
        params=definition.settings,
        tags={"kind": "sweep", "metric": data.metric, "code_version": version, **facts},
    )


def chain_entries(chain: ChainRecord, metric: str) -> list[Entry]:
    """The run of a trial or refit, then those of its rounds. A row's chain is a single run."""
    tags = {"code_version": chain.code_version}
    kind = "ablation" if chain.row else "refit" if chain.is_refit else "trial"
    bases = [round_ for round_ in chain.rounds if round_.step == BASE]
    entry = Entry(
        path=(ROWS, chain.name) if chain.row else (chain.name,),
        name=chain.title,
        record=chain,
        params=as_text({**chain.settings, "seed": chain.seed}),
        tags={**tags, "kind": kind, "reason": chain.reason or ""},
        curves=_curves(bases[0]) if len(bases) == 1 else [],  # A fusion's are its members'.
    )
    if chain.traceback:
        entry.artifacts["traceback.txt"] = chain.traceback
    for round_ in [] if chain.row else chain.action_rounds:
        if round_.score is not None and round_.ended_at:
            entry.curves.append(
                Point("cycle_score", round_.score, round_.step.cycle, round_.ended_at)
            )
    results = {"score": chain.score, "best_cycle": chain.best_cycle}
    if chain.assessment:
        for subset, metrics in chain.assessment.final.items():
            results |= {f"{subset}/{name}": value for name, value in metrics.items()}
            results[f"{subset}/without_cycles"] = chain.assessment.base[subset][metric]
    if chain.state != State.FAILED:
        entry.results = results
    if chain.row:
        entry.tags["key"] = ",".join(round_.key for round_ in bases)
        return [entry]
    rounds = [_round_entry(entry, round_, tags) for round_ in chain.rounds]
    entry.children = {round_.path for round_ in rounds}
    return [entry, *rounds]


def rows_entry(chains: list[ChainRecord]) -> Entry:
    """The parent of all the chains that tables are made of, which would bury the trials."""
    record = Record(started_at=min(chain.started_at for chain in chains))
    if all(chain.ended_at for chain in chains):
        states = {chain.state for chain in chains}
        record.state = next((s for s in _WORST_FIRST if s in states), State.COMPLETE)
        record.ended_at = max(chain.ended_at or 0 for chain in chains)
    return Entry((ROWS,), ROWS, record, params={}, tags={"kind": "ablations"})


def add_summary(entry: Entry, summary: Summary) -> None:
    """The winner's settings are tags: extending a sweep changes them, and parameters cannot."""
    results = {"score": summary.validation, "test": summary.test}
    results |= {f"trials/{state}": count for state, count in summary.trials.items()}
    for split in summary.splits:
        prefix = f"winner.split{split.split}" if summary.splits[1:] else "winner"
        facts = {**split.params, "trial": split.trial, "best_cycle": split.best_cycle}
        entry.tags |= {f"{prefix}.{name}": value for name, value in as_text(facts).items()}
        results |= {f"split{split.split}/score": split.validation}
        results |= {f"split{split.split}/refit_{s}": r.score for s, r in split.refits.items()}
    entry.tags["code_version"] = ",".join(summary.code_versions)
    entry.results = results
    entry.artifacts["summary.json"] = summary.model_dump_json(indent=2)


def _round_entry(parent: Entry, round_: RoundRecord, tags: dict[str, str]) -> Entry:
    results = {"kept_epoch": round_.kept_epoch, "round_score": round_.score, **round_.diagnostics}
    return Entry(
        path=(*parent.path, str(round_.step)),
        name=str(round_.step),
        record=round_,
        params={"cycle": str(round_.step.cycle), "module": round_.step.module},
        tags={**tags, "kind": "round", "key": round_.key, "reused": json.dumps(round_.reused)},
        curves=[] if round_.step == BASE else _curves(round_),  # The parent has those.
        results=results,
    )


def _curves(round_: RoundRecord) -> list[Point]:
    return [
        Point(name, value, epoch.number, epoch.ended_at)
        for epoch in round_.epochs
        for name, value in epoch.metrics.items()
    ]
