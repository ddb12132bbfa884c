"""The rival: the same model and recipe, in eager float32, with a per-sample LMDB loader.

It follows torch's tuning guide: persistent loader processes, pinned memory, copies that do not
block, a fused optimiser, gradients set to None, and no reading of a loss inside an epoch.
"""

import os
import time
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import lmdb
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from benchmarks.steps.kitchens import Kitchens
from benchmarks.steps.trials import Trial
from trainables.data.arrow import Integers
from trainables.datasets.rulstm.files import Segment
from trainables.datasets.rulstm.sampling import action_frames, observed_actions, past_frames
from trainables.datasets.rulstm.store import frame_key
from trainables.models.base import Model, build_model
from trainables.scores.next_action import HORIZONS_S, MAIN_HORIZON
from trainables.tasks import open_task
from trainables.tasks.base import EVALUATION_BATCH_SIZE
from trainables.tensors import Observation, Targets
from trainables.training.schedule import Schedule

MAX_LOADERS = 8
BATCHES_TO_STANDARDISE = 8


class Samples(Dataset[tuple[Observation, Any]]):
    """A training sample has a random horizon and all targets. Another has its label alone."""

    def __init__(self, store: Path, segments: list[Segment], *, training: bool) -> None:
        self._store, self._segments, self._training = store, segments, training
        self._past = past_frames(np.array([segment.start for segment in segments]))
        self._future = np.array(list(map(action_frames, segments)))
        self._observed = observed_actions(segments, self._past)

    def __len__(self) -> int:
        return len(self._segments)

    def __getitem__(self, row: int) -> tuple[Observation, Any]:
        horizon = int(torch.randint(len(HORIZONS_S), ())) if self._training else MAIN_HORIZON
        segment, length = self._segments[row], self._past.shape[1]
        num_visible = length - len(HORIZONS_S) + horizon + 1
        seen = self._read(segment.video, self._past[row, :num_visible])
        observation = Observation(
            frames=torch.nn.functional.pad(seen, (0, 0, 0, length - num_visible)),
            timing=torch.tensor([HORIZONS_S[horizon]]),
            visible=torch.arange(length) < num_visible,
        )
        if not self._training:
            return observation, segment.action
        return observation, Targets(
            future_labels=torch.tensor([segment.action]),
            future_weights=torch.ones(1),
            observed_labels=torch.tensor([self._observed[row, num_visible - 1]]),
            future_frames=self._read(segment.video, self._future[row]),
            has_future_frames=torch.tensor(True),
        )

    @cached_property
    def _environment(self) -> lmdb.Environment:
        """Each loader process opens its own."""
        return lmdb.open(str(self._store), readonly=True, lock=False, readahead=False)

    def _read(self, video: str, frames: Integers) -> Tensor:
        with self._environment.begin() as transaction:
            values = [transaction.get(frame_key(video, frame), b"") for frame in frames.tolist()]
        return torch.frombuffer(bytearray().join(values), dtype=torch.float32).view(len(frames), -1)


def baseline_trial(kitchens: Kitchens, device: torch.device) -> Trial:
    started_at, settings = time.perf_counter(), kitchens.setup.settings
    torch.manual_seed(kitchens.setup.seed)
    training = _loader(kitchens.store, kitchens.training, settings.batch_size, device, True)
    validation = _loader(kitchens.store, kitchens.validation, EVALUATION_BATCH_SIZE, device, False)
    model = build_model(open_task(kitchens.setup).shape, settings)
    first = [observation for observation, _ in islice(training, BATCHES_TO_STANDARDISE)]
    model.start(lambda: Observation(*map(torch.cat, zip(*first, strict=True))))
    schedule = Schedule.of_base(settings)
    optimiser = schedule.optimiser([{"params": model.to(device).parameters()}])

    epochs_s, accuracies = [], []
    for epoch in range(settings.epochs):
        epoch_started_at = time.perf_counter()
        model.train()
        for step, (observation, targets) in enumerate(training):
            progress = (epoch + (step + 0.5) / len(training)) / settings.epochs
            optimiser.param_groups[0]["lr"] = schedule.rate_at(progress)
            model(observation.to(device), targets.to(device))["total"].mean().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), schedule.max_gradient_norm)
            optimiser.step()
            optimiser.zero_grad()
        accuracies.append(100 * _top5_hits(model, validation, device) / len(kitchens.validation))
        epochs_s.append(time.perf_counter() - epoch_started_at)
    return Trial(time.perf_counter() - started_at, epochs_s, max(accuracies))


def _loader(
    store: Path, segments: list[Segment], batch_size: int, device: torch.device, training: bool
) -> DataLoader[Any]:
    return DataLoader(
        Samples(store, segments, training=training),
        batch_size,
        shuffle=training,
        num_workers=min(MAX_LOADERS, os.cpu_count() or 1),
        persistent_workers=True,
        pin_memory=device.type == "cuda",
    )


@torch.no_grad()
def _top5_hits(model: Model, loader: DataLoader[Any], device: torch.device) -> int:
    model.eval()
    hits = torch.zeros((), device=device)
    for observation, labels in loader:
        logits = model.classifier(model.represent(observation.to(device)))[:, 0]
        hits += (logits.topk(5).indices == labels.to(device, non_blocking=True)[:, None]).sum()
    return int(hits)
