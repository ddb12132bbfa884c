"""EPIC-KITCHENS-55 in RU-LSTM's layout, prepared for the next-action task."""

from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np

from trainables.data.arrow import Integers, write_array, write_table
from trainables.data.prepared import FRAMES_FILE, Annotation, Dataset, Description
from trainables.datasets.annotations import EK55_VERBS, USER_TABLE, Table
from trainables.datasets.rulstm_demo import write_demo
from trainables.datasets.rulstm_files import Action, Segment, read_actions, read_segments
from trainables.datasets.rulstm_sampling import (
    NUM_FUTURE_FRAMES,
    action_frames,
    observed_actions,
    past_frames,
)
from trainables.datasets.rulstm_store import FeatureStore, frame_key, open_store
from trainables.errors import InputError
from trainables.settings import NextActionSettings

NO_FRAME = -1

_LABELLED = {"train": "training.csv", "validation": "validation.csv"}
_UNLABELLED = {"test_seen": "test_seen.csv", "test_unseen": "test_unseen.csv"}


class Epic55(Dataset[NextActionSettings]):
    """Writes `frames.arrow`, and for each subset a table whose `past` column indexes it."""

    how_to_get = (
        "Put training.csv, validation.csv and actions.csv from RULSTM/data/ek55 of "
        "github.com/fpv-iplab/rulstm in one folder, with that project's features as rgb/data.mdb."
    )

    def sources(self, folder: Path, settings: NextActionSettings) -> list[Path]:
        names = ["actions.csv", USER_TABLE, *_LABELLED.values(), *_UNLABELLED.values()]
        store = _store_folder(folder, settings.modality) / "data.mdb"
        return [*(folder / name for name in names), store]

    def write_demo(self, folder: Path) -> None:
        write_demo(folder)

    def convert(self, folder: Path, settings: NextActionSettings, out: Path) -> Description:
        store_folder = _store_folder(folder, settings.modality)
        lists = [folder / name for name in ("actions.csv", *_LABELLED.values())]
        for path in (*lists, store_folder / "data.mdb"):
            if not path.is_file():
                raise self.missing(path)
        actions = read_actions(folder / "actions.csv")
        annotations, credit = _annotations(folder, actions)
        subsets = {
            subset: read_segments(folder / name, actions, labelled=subset in _LABELLED)
            for subset, name in (_LABELLED | _UNLABELLED).items()
            if (folder / name).exists()
        }
        _check_disjoint(folder, subsets["train"], subsets["validation"])
        with open_store(store_folder) as store:
            facts = _write_samples(subsets, _FrameIndex(store), out)
        return Description(
            task="next-action",
            metric="top5_action",
            classes=[action.name for action in actions],
            annotations=annotations,
            splits=[1],
            facts={**facts, "classes": f"{len(actions):,}", "annotations": credit},
        )


class _FrameIndex:
    """Gives each frame that some sample uses one row of `frames.arrow`."""

    def __init__(self, store: FeatureStore) -> None:
        self._store = store
        self._rows: dict[bytes, int] = defaultdict(count().__next__)

    def required(self, segment: Segment, frames: Integers) -> list[int]:
        if not frames.any():
            return [NO_FRAME] * len(frames)
        keys = [frame_key(segment.video, frame) for frame in frames.tolist()]
        for key in keys:
            if key not in self._store:
                name = self._store.folder.name.removesuffix("_full")
                raise InputError(
                    f"{self._store.folder} has no frame {key.decode()}, which sample {segment.id} "
                    f"needs. Check that the sample lies inside its video, or add the store with "
                    f"every frame as {name}_full/data.mdb."
                )
        return [self._rows[key] for key in keys]

    def optional(self, segment: Segment, frames: Integers) -> list[int]:
        keys = [frame_key(segment.video, frame) for frame in frames.tolist()]
        if all(key in self._store for key in keys):
            return [self._rows[key] for key in keys]
        return [NO_FRAME] * len(keys)

    def write(self, path: Path) -> None:
        write_array(path, self._store.read(list(self._rows)))


def _write_samples(
    subsets: dict[str, list[Segment]], index: _FrameIndex, out: Path
) -> dict[str, str]:
    facts = {}
    for subset, segments in subsets.items():
        frames = past_frames(np.array([segment.start for segment in segments]))
        kept = frames.any(axis=1)
        if not kept.any():
            raise InputError(
                f"Every {subset} action starts by frame 8, so nothing precedes it. "
                "Give start and end as frame numbers, at 30 frames a second."
            )
        columns = {
            "id": np.array([segment.id for segment in segments]),
            "action": np.array([segment.action for segment in segments]),
            "past": np.array(list(map(index.required, segments, frames))),
        }
        facts[subset] = f"{kept.sum():,} of {len(segments):,} rows"
        if subset == "train":  # What only losses may read exists for no other subset.
            columns["observed_action"] = observed_actions(segments, frames)
            columns["future"] = np.array([index.optional(s, action_frames(s)) for s in segments])
            inside = (columns["future"][kept, 0] != NO_FRAME).sum()
            facts["future"] = (
                f"{NUM_FUTURE_FRAMES} frames inside the action for {inside:,} rows, "
                f"the frames before it for {kept.sum() - inside:,}"
            )
        write_table(out / f"{subset}.arrow", columns)
    index.write(out / FRAMES_FILE)
    return facts


def _store_folder(folder: Path, modality: str) -> Path:
    full = folder / f"{modality}_full"
    return full if (full / "data.mdb").exists() else folder / modality


def _annotations(folder: Path, actions: list[Action]) -> tuple[dict[str, Annotation], str]:
    path = folder / USER_TABLE
    table = Table(path if path.exists() else EK55_VERBS, "verb_id")
    annotations = table.annotate([str(action.verb) for action in actions])
    for kind in ("verb", "noun"):
        numbers = [getattr(action, kind) for action in actions]
        names = [str(number) for number in range(max(numbers) + 1)]
        annotations[kind] = Annotation(names=names, of_action=numbers)
    return annotations, table.credit


def _check_disjoint(folder: Path, train: list[Segment], validation: list[Segment]) -> None:
    trained = {(segment.video, segment.start, segment.end) for segment in train}
    for segment in validation:
        if (segment.video, segment.start, segment.end) in trained:
            raise InputError(
                f"Sample {segment.id} of {folder / 'validation.csv'} is in training.csv too, "
                "which would inflate the score. Remove it from one of them."
            )
