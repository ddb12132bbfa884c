"""Anticipating the next action, from two seconds to a quarter of a second before it starts."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from trainables.breakdown import Breakdown
from trainables.data import next_action as stored
from trainables.data.arrow import Floats, Integers, MappedArray, read_table
from trainables.data.prepared import FRAMES_FILE, PreparedData
from trainables.errors import InputError
from trainables.rounds import Metrics, Score
from trainables.scores import next_action as scores
from trainables.scores.challenge import Batch, write_challenge, write_zip
from trainables.scores.next_action import HORIZONS_S, MAIN_HORIZON, Tallies, Truth
from trainables.scores.vocabulary import PARTS, Actions, Vocabulary
from trainables.settings import NextActionSettings
from trainables.tasks.base import (
    Predict,
    Subset,
    Task,
    Views,
    in_batches,
    proportional_part,
    shares,
)
from trainables.tasks.breakdowns import Guesses, hits_by_class, names_of, truth_of
from trainables.tasks.next_action.device_tallies import DeviceTallies
from trainables.tasks.next_action.nearest import NearestClips
from trainables.tasks.next_action.views import cuts_of, observe_past, rows_of, views_at
from trainables.tasks.resident import Resident, resident
from trainables.tensors import Observation, Shape, Targets, sent

SUBMISSION_FILE = "submission.zip"


class NextAction(Task[NextActionSettings]):
    """Training cuts each sample at any horizon. Validation, selection and files use 1 s."""

    def __init__(self, data: PreparedData, settings: NextActionSettings, refit: bool) -> None:
        super().__init__(data, settings, refit)
        split = data.description.splits[0] if settings.split is None else settings.split
        self.frames = MappedArray(data.folder / FRAMES_FILE)
        self._table = read_table(data.folder / stored.samples_file(split))
        self._past = self._table["past"][:, -settings.num_past_frames :]
        if self._past.shape[1] < settings.num_past_frames:
            raise InputError(
                f"The data was prepared for less context than context_s={settings.context_s:g}. "
                "Prepare it with that setting."
            )
        self._has_past = self._past[:, 0] != stored.NO_FRAME
        self._subsets = self._table["subset"].astype(str)
        self._subsets = np.where(
            self._subsets == stored.HELD_OUT,
            stored.TRAIN if refit else stored.VALIDATION,
            self._subsets,
        )
        training = self._rows(stored.TRAIN)
        actions = self._table["action"][training]
        self._training = training[proportional_part(actions, settings.data_share)]
        self._vocabulary = self._scored_vocabulary()
        self._resident: Resident | None = None
        self._device_tallies: DeviceTallies | None = None

    @property
    def shape(self) -> Shape:
        return Shape(
            feature_dim=self.frames.row_shape[0],
            timing_dim=1,
            num_observed_frames=self._past.shape[1],
            num_future_frames=self._table["future"].shape[1],
            num_observed_labels=1,
            num_future_labels=1,
            num_classes=self.num_classes,
        )

    def views(self, subset: Subset) -> Views:
        if subset == stored.TRAIN:
            return self.epoch_views(np.random.default_rng(0))
        return views_at(self._rows(subset), MAIN_HORIZON)

    def epoch_views(self, rng: np.random.Generator) -> Views:
        """Each training sample once, with the horizons in equal shares."""
        return views_at(self._training, rng.permutation(len(self._training)) % len(HORIZONS_S))

    def keep_on(self, device: torch.device) -> None:
        self._resident = resident(self.data.folder / FRAMES_FILE, device)

    def observe(self, views: Views) -> Observation:
        return observe_past(self._read, self._past, views)

    def labels(self, views: Views) -> Integers:
        return np.asarray(self._table["action"][rows_of(views), None])

    def targets(self, views: Views) -> Targets:
        rows, cuts = rows_of(views), cuts_of(views)
        inside = self._table["future"][rows]
        has_inside = inside[:, 0] != stored.NO_FRAME
        # The frames between the cut and the action, stretched to as many as those inside it.
        steps = np.linspace(cuts + 1, 0, inside.shape[1], endpoint=False, axis=1)
        gap = self._past[rows[:, None], np.minimum(np.floor(steps).astype(int), -1)]
        has_gap = self._past[rows, -1] != self._past[rows, cuts]
        return Targets(
            future_labels=torch.from_numpy(self.labels(views)),
            future_weights=torch.from_numpy(self.class_weights[self.labels(views)]),
            observed_labels=torch.from_numpy(self._table["observed_action"][rows, cuts, None]),
            future_frames=torch.as_tensor(self._read(np.where(has_inside[:, None], inside, gap))),
            has_future_frames=torch.from_numpy(has_inside | has_gap),
        )

    def class_shares(self) -> Floats:
        return shares(self._table["action"][self._training], self.num_classes)

    def tally(self, views: Views, logits: Tensor) -> Integers:
        return self._tally(rows_of(views), self._scores(logits))

    def tally_on_device(self, views: Views, logits: Tensor) -> Integers:
        if not isinstance(self._vocabulary, Vocabulary):  # Plain labels are few.
            return super().tally_on_device(views, logits)
        tallies = self._device_tallies or DeviceTallies(self._vocabulary, logits.device)
        self._device_tallies = tallies
        actions = sent(torch.from_numpy(self.labels(views)[:, 0]), logits.device)
        return tallies(logits[:, 0], actions).numpy(force=True)

    def score(self, views: Views, tallies: Integers) -> Score:
        return scores.score(*self._scored(views, tallies), self.data.description.metric)

    def report(self, subset: Subset, predict: Predict) -> Metrics:
        by_horizon = []
        for horizon in range(len(HORIZONS_S)):
            views = views_at(rows_of(self.views(subset)), horizon)
            batches = [self.tally(batch, predict(batch)) for batch in in_batches(views)]
            truth, tallies = self._scored(views, np.concatenate(batches))
            by_horizon.append(tallies)
        return scores.over_horizons(truth, by_horizon, self.data.description.metric)

    def breakdown(self, subset: Subset, predict: Predict) -> Breakdown:
        views, description = self.views(subset), self.data.description
        listed = description.classes, self._table["id"][rows_of(views)], self.labels(views)[:, 0]
        guesses, batches = Guesses(*listed), []
        for batch in in_batches(views):
            batches.append(self.tally(batch, logits := predict(batch)))
            guesses.add(logits[:, 0].softmax(dim=-1).numpy(), batches[-1][:, -1, 0])
        truth, tallies = self._scored(views, np.concatenate(batches))
        top = 1 if description.metric.startswith("top1") else 5
        return Breakdown(
            truth=truth_of(*listed),
            measure=f"its top-{top} accuracy, {HORIZONS_S[MAIN_HORIZON]:g} s before the action",
            unit="samples",
            classes={
                kind: hits_by_class(names_of(description, kind), labels, tallies[kind][:, 0] < top)
                for kind, labels in truth.labels.items()
            },
            guesses=guesses.kept,
        )

    def baselines(self, subset: Subset) -> dict[str, Metrics]:
        prior = torch.from_numpy(self.class_shares()).log()
        nearest = NearestClips(self, views_at(self._training, MAIN_HORIZON))
        return {
            "class_prior": self.report(subset, lambda views: prior.expand(len(views), 1, -1)),
            "nearest_clips": self.report(subset, nearest.predict),
        }

    def write_predictions(self, predict: Predict, folder: Path) -> None:
        """One file for each test list, and a zip of those that a challenge server scores."""
        private = []
        for subset in np.unique(self._subsets).tolist():
            if subset not in (stored.TRAIN, stored.VALIDATION):
                path = folder / f"{subset.removeprefix(stored.PRIVATE)}.json"
                self.write_subset(subset, predict, path)
                private += [path] if subset.startswith(stored.PRIVATE) else []
        if private:
            write_zip(folder / SUBMISSION_FILE, private)

    def write_subset(self, subset: str, predict: Predict, path: Path) -> None:
        """A challenge file with every id of a subset. Discarded samples get zeros."""

        def batches() -> Iterator[Batch]:
            for rows in in_batches(self._rows(subset)):
                yield self._table["id"][rows], self._scores(predict(views_at(rows, MAIN_HORIZON)))
            discarded = self._discarded(subset)
            yield self._table["id"][discarded], self._vocabulary.zeros(len(discarded))

        header = json.loads((self.data.folder / stored.HEADER_FILE).read_bytes())
        write_challenge(path, header, batches(), self._verbs_and_nouns())

    def _scored_vocabulary(self) -> Actions:
        return self._verbs_and_nouns()

    def _verbs_and_nouns(self) -> Vocabulary:
        return Vocabulary(*(self.data.description.annotations[part].of_action for part in PARTS))

    def _read(self, rows: Integers) -> Floats | Tensor:
        return (self._resident or self.frames)[rows]

    def _rows(self, subset: str) -> Integers:
        return np.flatnonzero((self._subsets == subset) & self._has_past)

    def _discarded(self, subset: str) -> Integers:
        return np.flatnonzero((self._subsets == subset) & ~self._has_past)

    def _scores(self, logits: Tensor) -> dict[str, Floats]:
        return self._vocabulary.scores(logits[:, 0].numpy(force=True))

    def _tally(self, rows: Integers, by_kind: dict[str, Floats]) -> Integers:
        labels = self._vocabulary.labels(self._table["action"][rows])
        return np.stack([scores.tally(by_kind[kind], labels[kind]) for kind in labels], axis=1)

    def _scored(self, views: Views, tallies: Integers) -> tuple[Truth, Tallies]:
        """Adds the discarded samples of the views' subset, if its protocol scores them."""
        rows = rows_of(views)
        discarded = self._discarded(self._subsets[rows[0]])
        discarded = discarded[self._table["scored"][discarded]]
        blank = self._tally(discarded, self._vocabulary.zeros(len(discarded)))
        rows, tallies = np.concatenate([rows, discarded]), np.concatenate([tallies, blank])
        groups = {
            name.removeprefix(stored.GROUP): column[rows]
            for name, column in self._table.items()
            if name.startswith(stored.GROUP)
        }
        truth = Truth(self._vocabulary.labels(self._table["action"][rows]), groups)
        return truth, dict(zip(truth.labels, tallies.swapaxes(0, 1), strict=True))
