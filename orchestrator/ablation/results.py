"""Turning the records of a table's chains into its figures, verdicts and notes."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.ablation.published import published_figures
from orchestrator.ablation.roster import Finished, Lineup
from orchestrator.ablation.sheet import Block, Line, Sheet
from orchestrator.ablation.tables import Column, Row
from orchestrator.ablation.verdicts import standing, verdict
from orchestrator.commands.request import Experiment
from orchestrator.record.intervals import LEVEL, Figure
from orchestrator.record.records import ChainRecord
from orchestrator.record.summary import Summary, mean_assessment
from trainables.rounds import Assessment, Metrics


@dataclass(frozen=True)
class Results:
    """`records` has the finished chains of the rows and of the sweep."""

    run_name: str
    experiment: Experiment
    summary: Summary
    records: Finished

    def sheet(self, lineup: Lineup) -> Sheet:
        table, subset = lineup.choice.table, self._subset(lineup)
        judged = [c for c in table.columns if c.metric == self.summary.metric] or [*table.columns]
        ours = {row.label: self._line(row, lineup) for row in table.rows}
        baselines = (
            self._baselines(table.columns, subset) if not any(r.metric for r in table.rows) else []
        )
        published, apart, sources = published_figures(table, self.experiment, self.summary, subset)

        verdicts = [
            verdict(q.change, ours[q.before], ours[q.after], judged) for q in table.questions
        ]
        reference = ours[table.reference] if table.reference else _strongest(baselines, judged[0])
        for line in (ours[row.label] for row in table.rows if row.kind == "sweep"):
            if baseline := _strongest(baselines, judged[0]):
                change = f"Using the model in place of the strongest baseline, {baseline.label},"
                verdicts.append(verdict(change, baseline, line, judged))
            if rival := _strongest(published, judged[0]):
                verdicts.append(standing(line, rival, judged[0]))

        labels = [column.label for column in table.columns]
        where = "test" if subset == "test" else "validation (selected on it)"
        differences = [_differences(list(ours.values()), reference, labels)] if reference else []
        return Sheet(
            table=table,
            title=f"{table.title}: {self.run_name}" + " (SYNTHETIC data)" * self.summary.synthetic,
            synthetic=self.summary.synthetic,
            subset=subset,
            judged=judged,
            scores=Block(f"Percent, on {where}", labels, [*ours.values(), *baselines, *published]),
            others=[*differences, *apart],
            verdicts=verdicts,
            notes=[*self._notes(lineup, bool(baselines)), *lineup.choice.notes, *sources],
        )

    def _subset(self, lineup: Lineup) -> str:
        wanted = lineup.choice.table.subset
        return wanted if wanted in self.summary.refits else self.summary.subset

    def _line(self, row: Row, lineup: Lineup) -> Line:
        figures: dict[str, Figure | None] = {}
        for column in lineup.choice.table.columns:
            if row.kind == "sweep":
                names = self.summary.refit_names
            else:
                names = [[p.name for p in ps[1:]] for ps in lineup.plans[row.label, column.label]]
            if not all(name in self.records for seeds in names for name in seeds):
                figures[column.label] = None
                continue
            by_seed = [a.final[self._subset(lineup)] for a in self._over_splits(names)]
            metric = row.metric or column.metric
            if all(metric in metrics for metrics in by_seed):
                figures[column.label] = Figure(tuple(metrics[metric] for metrics in by_seed))
        return Line(row.label, "ours", figures)

    def _baselines(self, columns: Sequence[Column], subset: str) -> list[Line]:
        """They follow the sweep's settings, so they stay out of columns that change those."""

        def figures(metrics: Metrics) -> dict[str, Figure | None]:
            plain = [c for c in columns if not c.changes and c.metric in metrics]
            return {column.label: Figure((metrics[column.metric],)) for column in plain}

        rules = self._over_splits(self.summary.refit_names)[0].baselines[subset]
        lines = [Line(_words(name), "baseline", figures(m)) for name, m in rules.items()]
        return [line for line in lines if line.figures]

    def _over_splits(self, names: list[list[str]]) -> list[Assessment]:
        """For each seed, the mean over the splits."""
        by_seed = zip(*names, strict=True)
        return [mean_assessment([_assessment(self.records[n]) for n in seed]) for seed in by_seed]

    def _notes(self, lineup: Lineup, shows_baselines: bool) -> list[str]:
        summary, subset, notes = self.summary, self._subset(lineup), []
        if summary.synthetic:
            notes.append("The data is SYNTHETIC: these scores say nothing about real video.")
        winners = ", ".join(f"trial {s.trial} of split {s.split}" for s in summary.splits)
        if lineup.plans:
            num_seeds = self.experiment.seeds
            cycles = any(plan.setup.settings.cycles for plan in lineup)
            picks = "makes its choices" if cycles else "runs no Cycle-Reasoning, picks its epoch"
            notes.append(
                f"Each row changes the tuned settings ({winners}), {picks} "
                f"on validation with seed 0, and is refitted on {num_seeds} fresh "
                "seed(s). The other settings are not tuned again, which favours the rows nearest "
                f"to the sweep's model. Code: {lineup.code_version}."
            )
        else:
            num_seeds = summary.num_seeds
            notes.append(
                f"Our row is the sweep's result ({winners}), with its Cycle-Reasoning, "
                f"on the sweep's {num_seeds} seed(s)."
            )
        notes.append(
            f"Each seed's score is its mean over {len(summary.splits)} split(s). A figure is the "
            f"mean over seeds ± half its {LEVEL:.0%} t interval, and a difference is taken seed by "
            "seed. The intervals cover the chance of training, not that of the choice of videos, "
            "and are not corrected for the number of comparisons."
            if num_seeds > 1
            else f"A figure is the mean over {len(summary.splits)} split(s). Intervals need at "
            "least 2 seeds."
        )
        if subset != "test":
            notes.append("The validation list also made every choice, so scores are optimistic.")
        if not shows_baselines:
            scores = summary.refits[subset].baselines.items()
            listed = ", ".join(f"{_words(name).lower()} {score:.2f}" for name, score in scores)
            notes.append(f"The sweep's baselines score, in {summary.metric}: {listed}.")
        return notes + self._weight_notes(lineup)

    def _weight_notes(self, lineup: Lineup) -> list[str]:
        models = [row.label for row in lineup.choice.table.rows if row.kind == "model"]
        choosers = {p.name: p for p in lineup if p.members and not p.setup.refit}
        notes = []
        for record in (self.records[name] for name in choosers if name in self.records):
            weights = zip(models, _assessment(record).fusion_weights, strict=True)
            listed = ", ".join(f"{label} {weight:.2f}" for label, weight in weights)
            notes.append(f"Fusion weights of split {record.split}, from validation: {listed}.")
        return notes


def _differences(lines: list[Line], reference: Line, columns: list[str]) -> Block:
    def gains(line: Line) -> dict[str, Figure | None]:
        pairs = {c: (line.figures[c], reference.figures[c]) for c in line.figures.keys() & shared}
        return {c: new - old if new and old else None for c, (new, old) in sorted(pairs.items())}

    shared = reference.figures.keys()
    others = [Line(line.label, "ours", gains(line)) for line in lines if line is not reference]
    return Block(f"Paired difference from {reference.heading}", columns, others, signed=True)


def _strongest(lines: list[Line], column: Column) -> Line | None:
    scored = [(f.mean, line) for line in lines if (f := line.figures.get(column.label))]
    return max(scored, key=lambda pair: pair[0])[1] if scored else None


def _assessment(record: ChainRecord) -> Assessment:
    assert record.assessment
    return record.assessment


def _words(name: str) -> str:
    return name.replace("_", " ").capitalize()
