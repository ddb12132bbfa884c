"""The one reader of RU-LSTM's layout. A dataset says what its files are called."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path

from trainables.data import next_action as stored
from trainables.data.arrow import write_array
from trainables.data.downloads import Download, File
from trainables.data.prepared import (
    FRAMES_FILE,
    Annotation,
    Dataset,
    Description,
    Rating,
    chosen_splits,
)
from trainables.data.workshop import Workshop
from trainables.datasets import addresses
from trainables.datasets.annotations import USER_TABLE, Table
from trainables.datasets.rulstm.files import (
    OFFICIAL,
    Action,
    Segment,
    read_actions,
    read_segments,
    vocabulary_of,
)
from trainables.datasets.rulstm.groups import read_groups
from trainables.datasets.rulstm.lists import SampleList
from trainables.datasets.rulstm.rating import rate_files
from trainables.datasets.rulstm.samples import SplitWriter
from trainables.datasets.rulstm.store import STORE_FILE, open_store, read_frames
from trainables.errors import InputError
from trainables.scores.vocabulary import PARTS
from trainables.settings import NextActionSettings

ACTIONS_FILE = "actions.csv"

Lists = dict[str, str]
"""The file of each subset of a split. Those with private labels are optional."""


class RulstmFolder(Dataset[NextActionSettings]):
    reads = ("modality", "context_s")

    public_name: str
    """Its folder in RU-LSTM's repository."""
    verb_table: Path
    group_files: Mapping[str, str] = {}
    metric = "top5_action"
    numeric_ids = True
    scores_discarded = False
    verb_column = "verb_id"

    @abstractmethod
    def lists(self) -> dict[int, Lists]: ...

    @abstractmethod
    def feature_downloads(self, folder: Path, settings: NextActionSettings) -> list[Download]: ...

    def store(self, folder: Path, split: int, settings: NextActionSettings) -> Path:
        full = folder / f"{settings.modality}_full"
        return full if (full / STORE_FILE).exists() else folder / settings.modality

    def read_actions(self, path: Path) -> list[Action]:
        return read_actions(path)

    def verb_key(self, action: Action) -> str:
        """What the annotation table's `verb_column` holds for this action."""
        return str(action.verb)

    def held_out_videos(self, folder: Path, split: int, training: list[Segment]) -> set[str]:
        return set()

    def challenge_header(self) -> dict[str, str | int]:
        return {"version": "0.1", "challenge": "action_anticipation"}

    def text_files(self) -> list[str]:
        names = [name for lists in self.lists().values() for name in lists.values()]
        return [ACTIONS_FILE, *names, *self.group_files.values()]

    def sources(self, folder: Path, settings: NextActionSettings) -> list[Path]:
        stores = [self.store(folder, split, settings) / STORE_FILE for split in self.lists()]
        return [*(folder / name for name in (*self.text_files(), USER_TABLE)), *stores]

    def downloads(self, folder: Path, settings: NextActionSettings) -> list[Download]:
        address = f"{addresses.RULSTM_LISTS}/{self.public_name}"
        files = [File(f"{address}/{name}", name) for name in self.text_files()]
        return [*files, *self.feature_downloads(folder, settings)]

    def convert(
        self, folder: Path, settings: NextActionSettings, out: Path, workshop: Workshop
    ) -> Description:
        actions = self.read_actions(self._required(folder / ACTIONS_FILE))
        annotations, credit = self._annotations(folder, actions)
        splits = {
            split: self.read_lists(folder, lists, actions)
            for split, lists in self._present_splits(folder).items()
        }
        stores = {split: self.store(folder, split, settings) for split in splits}
        for store_folder in stores.values():
            if not (path := store_folder / STORE_FILE).is_file():
                raise InputError(
                    f"{self.missing(path)} A download fetches the modality that is set: "
                    f"for this store, add --set modality={settings.modality}."
                )

        facts: dict[str, str] = {}
        keys: dict[Path, list[bytes]] = {}
        for split, lists in splits.items():
            _check_disjoint(lists)
            held_out = self.held_out_videos(folder, split, lists[stored.TRAIN].segments)
            with open_store(stores[split]) as store:
                writer = SplitWriter(store, settings, first_row=sum(map(len, keys.values())))
                found = writer.write(lists, held_out, split, out)
            keys[stores[split]] = writer.keys
            prefix = f"split {split} " if len(self.lists()) > 1 else ""
            facts |= {prefix + name: fact for name, fact in found.items()}
        write_array(out / FRAMES_FILE, read_frames(keys))
        (out / stored.HEADER_FILE).write_text(json.dumps(self.challenge_header()))
        if absent := self._absent_groups(folder):
            facts["metrics"] = absent
        return Description(
            task="next-action",
            metric=self.metric,
            classes=[action.name for action in actions],
            annotations=annotations,
            splits=list(splits),
            facts={**facts, "classes": f"{len(actions):,}", "annotations": credit},
        )

    def rate(self, folder: Path, settings: NextActionSettings, predictions: Path) -> list[Rating]:
        splits = self._present_splits(folder)
        actions = self.read_actions(self._required(folder / ACTIONS_FILE))
        wanted = [name for k in chosen_splits(splits, settings) for name in splits[k].values()]
        candidates: list[SampleList] = []
        for lists in splits.values():
            unseen = {subset: name for subset, name in lists.items() if subset != stored.TRAIN}
            candidates += self.read_lists(folder, unseen, actions).values()
        notes = [f"Metrics are {absent}."] if (absent := self._absent_groups(folder)) else []
        return rate_files(predictions, candidates, wanted, vocabulary_of(actions), notes)

    def read_lists(
        self, folder: Path, lists: Lists, actions: list[Action]
    ) -> dict[str, SampleList]:
        found = {}
        for subset, name in lists.items():
            path, labelled = folder / name, not subset.startswith(stored.PRIVATE)
            if labelled or path.exists():
                segments = read_segments(
                    self._required(path), actions, labelled=labelled, numeric_ids=self.numeric_ids
                )
                files = self.group_files if subset == stored.VALIDATION else {}
                groups = read_groups(folder, files, segments, actions)
                found[subset] = SampleList(path, segments, groups, self.scores_discarded)
        return found

    def _present_splits(self, folder: Path) -> dict[int, Lists]:
        """Those of which the folder has any list. With none, all are missing."""
        return {
            split: lists
            for split, lists in self.lists().items()
            if any((folder / name).exists() for name in lists.values())
        } or self.lists()

    def _absent_groups(self, folder: Path) -> str:
        absent = [name for name in self.group_files.values() if not (folder / name).exists()]
        return f"left out where they need {', '.join(absent)}" if absent else ""

    def _required(self, path: Path) -> Path:
        if path.is_file():
            return path
        if official := sorted(path.parent.glob("EPIC_*train*.*")):
            raise InputError(f"{official[0]} is {OFFICIAL} {self.missing(path)}")
        raise self.missing(path)

    def _annotations(
        self, folder: Path, actions: list[Action]
    ) -> tuple[dict[str, Annotation], str]:
        path = folder / USER_TABLE if (folder / USER_TABLE).exists() else self.verb_table
        table, vocabulary = Table(path, self.verb_column), vocabulary_of(actions)
        annotations = table.annotate(list(map(self.verb_key, actions)))
        for part in PARTS:
            annotations[part] = Annotation(
                names=list(map(str, range(vocabulary.sizes[part]))),
                of_action=vocabulary.of_action[part].tolist(),
            )
        return annotations, table.credit


def _check_disjoint(lists: dict[str, SampleList]) -> None:
    training = lists[stored.TRAIN]
    trained = {(s.video, s.start, s.end, s.action) for s in training.segments}
    for other in lists.values():
        for s in other.segments:
            if other is not training and (s.video, s.start, s.end, s.action) in trained:
                raise InputError(
                    f"Sample {s.id} of {other.path} is in {training.path.name} too, "
                    "which would inflate the score. Remove it from one of them."
                )
