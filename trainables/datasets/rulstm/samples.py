"""Writing one split's samples for the next-action task."""

from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.data import next_action as stored
from trainables.data.arrow import Integers, write_table
from trainables.data.next_action import NO_FRAME
from trainables.datasets.rulstm.files import UNLABELLED, Segment
from trainables.datasets.rulstm.lists import SampleList
from trainables.datasets.rulstm.sampling import (
    FPS,
    NUM_FUTURE_FRAMES,
    NUM_PAST_FRAMES,
    action_frames,
    observed_actions,
    past_frames,
)
from trainables.datasets.rulstm.store import STORE_FILE, FeatureStore, frame_key
from trainables.errors import InputError
from trainables.settings import NextActionSettings

Columns = dict[str, NDArray[Any]]


class SplitWriter:
    """Gives each frame that some sample uses one row of the array, from `first_row` on."""

    def __init__(self, store: FeatureStore, settings: NextActionSettings, first_row: int) -> None:
        self._store, self._settings = store, settings
        self._rows: dict[bytes, int] = defaultdict(count(first_row).__next__)

    @property
    def keys(self) -> list[bytes]:
        """The frames that the written samples use, in the order of their rows."""
        return list(self._rows)

    def write(
        self, lists: dict[str, SampleList], held_out_videos: set[str], split: int, out: Path
    ) -> dict[str, str]:
        """Returns the facts to show."""
        groups = sorted({group for samples in lists.values() for group in samples.groups})
        tables = {subset: self._columns(subset, lists[subset], groups) for subset in lists}
        facts = {
            samples.path.name: f"{samples.kept.sum():,} of {len(samples.kept):,} rows"
            for samples in lists.values()
        }
        training, kept = tables[stored.TRAIN], lists[stored.TRAIN].kept
        if held_out_videos:
            held_out = np.array([s.video in held_out_videos for s in lists[stored.TRAIN].segments])
            if not (kept[held_out].any() and kept[~held_out].any()):
                raise InputError(
                    f"{lists[stored.TRAIN].path} has too few samples with a past to hold some "
                    "people out. Add samples that start after frame 8."
                )
            training["subset"] = np.where(held_out, stored.HELD_OUT, stored.TRAIN)
            facts["held out"] = f"{kept[held_out].sum():,} training rows, until the refits"
        inside = (training["future"][kept, 0] != NO_FRAME).sum()
        facts["future"] = (
            f"{NUM_FUTURE_FRAMES} frames inside the action for {inside:,} rows, "
            f"the frames before it for {kept.sum() - inside:,}"
        )
        columns = {name: np.concatenate([t[name] for t in tables.values()]) for name in training}
        write_table(out / stored.samples_file(split), columns)
        return facts

    def _columns(self, subset: str, samples: SampleList, groups: list[str]) -> Columns:
        segments, size = samples.segments, len(samples.segments)
        frames = past_frames(samples.starts, max(NUM_PAST_FRAMES, self._settings.num_past_frames))
        columns: Columns = {
            "id": np.array(samples.ids),
            "subset": np.full(size, subset),
            "action": samples.actions,
            "scored": samples.scored,
            "past": np.array(list(map(self._required, segments, frames))),
            "future": np.full((size, NUM_FUTURE_FRAMES), NO_FRAME),
            "observed_action": np.full((size, NUM_PAST_FRAMES), UNLABELLED),
            **{stored.GROUP + g: samples.groups.get(g, np.zeros(size, bool)) for g in groups},
        }
        if subset == stored.TRAIN:  # What only losses may read exists for no other subset.
            columns["future"] = np.array([self._optional(s, action_frames(s)) for s in segments])
            columns["observed_action"] = observed_actions(segments, frames[:, -NUM_PAST_FRAMES:])
        return columns

    def _required(self, segment: Segment, frames: Integers) -> list[int]:
        if not frames.any():
            return [NO_FRAME] * len(frames)
        keys = [frame_key(segment.video, frame) for frame in frames.tolist()]
        if lacking := [key for key in keys if key not in self._store]:
            raise self._lacks(lacking[-1], segment, lacking[-1] in keys[-NUM_PAST_FRAMES:])
        return [self._rows[key] for key in keys]

    def _optional(self, segment: Segment, frames: Integers) -> list[int]:
        keys = [frame_key(segment.video, frame) for frame in frames.tolist()]
        if all(key in self._store for key in keys):
            return [self._rows[key] for key in keys]
        return [NO_FRAME] * len(keys)

    def _lacks(self, key: bytes, segment: Segment, in_usual_window: bool) -> InputError:
        folder, settings = self._store.folder, self._settings
        full = f"{settings.modality}_full/{STORE_FILE}" if folder.name == settings.modality else ""
        add = f"add the store with every frame as {full}" if full else "replace the store"
        problem = f"{folder} has no frame {key.decode()}, which sample {segment.id} needs"
        if in_usual_window:
            return InputError(
                f"{problem}. Check that the sample lies inside its video, with frames counted at "
                f"{FPS} a second, or {add}."
            )
        return InputError(
            f"{problem} for context_s={settings.context_s:g}. Beyond 3.5 s a store must hold every "
            f"frame. Use --set context_s=3.5, or {add}."
        )
