"""Runs' folders with records given by hand, so that a report's every figure is known."""

import re
from html import unescape
from types import SimpleNamespace

import numpy as np

from orchestrator.record.records import ChainRecord, RoundRecord, State
from orchestrator.record.run import Definition, Range, Run
from orchestrator.record.summary import summarise
from trainables.breakdown import Breakdown, ClassScores, Guess, Timeline
from trainables.rounds import Assessment, Epoch, Step

HOSTILE = [
    "<script>document.title='owned'</script>",
    '"><img src=x onerror="document.title=1">',
    r"$\frac{1}{$ {{ 7*7 }} &amp;",
    "</table></svg><!--",
    "=1+1 切る",
]
RANGES = {
    **{f"lambda_{x}": Range(low=0.1, high=10, log=True, whole=False) for x in "spc"},
    "cycles": Range(low=0, high=4, log=False, whole=True),
}
DEFAULTS = {"lambda_s": 1, "lambda_p": 1, "lambda_c": 1, "cycles": 2, "patience": 1}


def text_of(page):
    """Without its styles, tags and line breaks."""
    body = page.decode().partition("<body>")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def breakdown(names=("cut", "pour"), scores=None, truth="labels"):
    counts = [1 + 200 // (number + 1) for number in range(len(names))]
    scores = scores or [100 / (number + 1) for number in range(len(names))]
    spans = [(name, 10) for name in names[:5]]
    parts = dict.fromkeys(("past", "shown", "future", "forecast"), spans)
    return Breakdown(
        truth=truth,
        measure="its accuracy",
        unit="samples",
        classes={"action": ClassScores(names=names, counts=counts, scores=scores)},
        guesses=[Guess(sample=n, truth=n, rank=1, likeliest=[(n, 0.5)]) for n in names[:5]],
        timelines=[Timeline(video=name, accuracy=50, **parts) for name in names[:5]],
    )


class Forged:
    """Each epoch takes 10 s, and each chain starts when the last one ended."""

    def __init__(self, folder, ranges=RANGES, **facts):
        self.run, self.now = Run(folder), 1_800_000_000
        self._store = self.run.open_records()
        usual = {"sweep": "dense", "dataset_name": "dense", "synthetic": False, "settings": {}}
        usual |= {"data_fingerprint": "data", "command": "python -m orchestrator.sweep dense"}
        self._definition = Definition(ranges=ranges, **{**usual, **facts})
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(self._definition.model_dump_json())

    def trial(self, trial, *by_cycle, split=1, state=State.COMPLETE, epochs=4, **options):
        """`by_cycle` are its validation scores, from the base round."""
        settings = {**DEFAULTS, **options.pop("settings", {})}
        facts = {"seed": 0, "code_version": "1", "started_at": self.now, **options}
        rounds = [self._round(n, s, 1 if n else epochs, state) for n, s in enumerate(by_cycle)]
        record = ChainRecord(split=split, trial=trial, settings=settings, rounds=rounds, **facts)
        record.state, record.score = state, max(by_cycle, default=None)
        record.ended_at = None if state == State.RUNNING else self.now
        if state == State.COMPLETE:
            record.best_cycle = by_cycle.index(record.score)
        self._store.write(record)
        return self

    def refits(self, trial, scores, base=None, split=1, subset="test", found=None, metric="moc"):
        for seed, (score, before) in enumerate(zip(scores, base or scores, strict=True), 1):
            assessment = Assessment(
                final={subset: {metric: score}},
                base={subset: {metric: before}},
                baselines={subset: {"class_prior": {metric: 5}, "repeat_last": {metric: 20}}},
                breakdown=found or breakdown(),
            )
            self.trial(trial, 0, split=split, seed=seed, assessment=assessment)
        self._seeds, self._metric = len(scores), metric
        return self

    def finish(self):
        records, definition = self._store.all(), self._definition
        description = SimpleNamespace(metric=self._metric)
        experiment = SimpleNamespace(
            sweep=definition.sweep,
            synthetic=definition.synthetic,
            data=SimpleNamespace(description=description, fingerprint=definition.data_fingerprint),
            splits=sorted({record.split for record in records}),
            seeds=self._seeds,
        )
        self.run.summary.write_text(summarise(experiment, records).model_dump_json())
        return self.run

    def _round(self, cycle, score, num_epochs, state):
        epochs = []
        for number in range(1, num_epochs + 1):
            self.now += 10
            losses = {"loss/total": 3 / number, "loss/action": 1 / number}
            own = score * (number / num_epochs) ** 0.3
            epochs.append(
                Epoch(number=number, ended_at=self.now, seconds=10, score=own, metrics=losses)
            )
        facts = {"key": "", "kept_epoch": num_epochs, "state": state, "score": score}
        return RoundRecord(step=Step(cycle, "action"), epochs=epochs, **facts)


def searched(folder, num_trials, score_of, **options):
    """A run of random trials, whose scores are a function of their settings and of chance."""
    forged, rng = Forged(folder, **options), np.random.default_rng(1)
    for number in range(num_trials):
        settings = {name: 10 ** rng.uniform(-1, 1) for name in RANGES if name != "cycles"}
        forged.trial(number, score_of(settings, rng), settings=settings)
    return forged
