"""Anticipating the next action, one second before it starts."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trainables.data.arrow import Floats, Integers, MappedArray, read_table
from trainables.data.prepared import FRAMES_FILE, PreparedData
from trainables.rounds import Metrics, Score
from trainables.settings import NextActionSettings
from trainables.tasks.base import Predict, Subset, Task, Views, in_batches, shares
from trainables.tasks.challenge import write_challenge
from trainables.tasks.vocabulary import Vocabulary
from trainables.tensors import Observation, Shape, Targets

HORIZON_S = 1.0
NUM_OBSERVED_FRAMES = 11  # of a sample's 14; the last three lie between the cut and the action
METRICS = [f"top{k}_{kind}" for kind in ("verb", "noun", "action") for k in (1, 5)]


class NextAction(Task[NextActionSettings]):
    """A view is a row number in all subsets' tables, laid end to end, with training first."""

    def __init__(self, data: PreparedData, settings: NextActionSettings, refit: bool) -> None:
        super().__init__(data, settings, refit)
        self.frames = MappedArray(data.folder / FRAMES_FILE)
        self._test_subsets = sorted(path.stem for path in data.folder.glob("test_*.arrow"))
        tables = {
            subset: read_table(data.folder / f"{subset}.arrow")
            for subset in ("train", "validation", *self._test_subsets)
        }
        self._train = tables["train"]
        self._ids, self._actions, self._past = (
            np.concatenate([table[column] for table in tables.values()])
            for column in ("id", "action", "past")
        )
        self._subsets = np.repeat(list(tables), [len(table["id"]) for table in tables.values()])
        self._has_past = self._past[:, 0] >= 0
        self._vocabulary = Vocabulary(data.description.annotations)

    @property
    def shape(self) -> Shape:
        return Shape(
            feature_dim=self.frames.row_shape[0],
            timing_dim=1,
            num_observed_frames=NUM_OBSERVED_FRAMES,
            num_future_frames=self._train["future"].shape[1],
            num_observed_labels=1,
            num_future_labels=1,
            num_classes=self.num_classes,
        )

    def views(self, subset: Subset) -> Views:
        # Test labels are private, so no row is in "test". The validation list is never trained on.
        return np.flatnonzero((self._subsets == subset) & self._has_past)

    def observe(self, views: Views) -> Observation:
        frames = self.frames[self._past[views, :NUM_OBSERVED_FRAMES]]
        return Observation(
            torch.from_numpy(frames),
            torch.full((len(views), 1), HORIZON_S),
            torch.ones(frames.shape[:2], dtype=torch.bool),
        )

    def labels(self, views: Views) -> Integers:
        return self._actions[views, None]

    def targets(self, views: Views) -> Targets:
        inside = self._train["future"][views]
        has_inside = inside[:, 0] >= 0
        past = self._past[views]
        stretch = np.linspace(NUM_OBSERVED_FRAMES, past.shape[1], inside.shape[1], endpoint=False)
        gap = past[:, stretch.astype(int)]
        has_gap = past[:, -1] != past[:, NUM_OBSERVED_FRAMES - 1]
        observed = self._train["observed_action"][views, NUM_OBSERVED_FRAMES - 1]
        return Targets(
            future_labels=torch.from_numpy(self.labels(views)),
            future_weights=torch.from_numpy(self.class_weights[self.labels(views)]),
            observed_labels=torch.from_numpy(observed[:, None]),
            future_frames=torch.from_numpy(self.frames[np.where(has_inside[:, None], inside, gap)]),
            has_future_frames=torch.from_numpy(has_inside | has_gap),
        )

    def class_shares(self) -> Floats:
        return shares(self._actions[self.views("train")], self.num_classes)

    def baselines(self, subset: Subset) -> dict[str, Metrics]:
        prior = torch.from_numpy(self.class_shares()).log()
        return {"class_prior": self.report(subset, lambda views: prior.expand(len(views), 1, -1))}

    def tally(self, views: Views, logits: Tensor) -> Integers:
        truths = self._vocabulary.labels(torch.from_numpy(self.labels(views)))
        hits = []
        for kind, scores in self._vocabulary.scores(logits[:, 0]).items():
            ranked = scores.topk(min(5, scores.shape[1])).indices == truths[kind]
            hits += [ranked[:, 0], ranked.any(dim=1)]
        return torch.stack(hits, dim=1).long().numpy()

    def score(self, views: Views, tallies: Integers) -> Score:
        percent = dict(zip(METRICS, 100.0 * tallies.T, strict=True))
        contributions = percent[self.data.description.metric]
        metrics = {name: hits.mean() for name, hits in percent.items()}
        return Score(
            value=contributions.mean(),
            metrics={**metrics, "samples": len(views)},
            contributions=contributions.tolist(),
        )

    def write_predictions(self, predict: Predict, folder: Path) -> None:
        for subset in self._test_subsets:
            rows = np.flatnonzero(self._subsets == subset)
            batches = (
                (self._ids[views], predict(views)[:, 0])
                for views in in_batches(rows[self._has_past[rows]])
            )
            discarded_ids = self._ids[rows[~self._has_past[rows]]]
            path = folder / f"{subset.removeprefix('test_')}.json"
            write_challenge(path, batches, discarded_ids, self._vocabulary)
