"""For a user's sweep file: data in any format, and an annotation table from anywhere."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike

from trainables.data.downloads import Download
from trainables.data.prepared import Dataset, Description, OwnVideos, Rating, S
from trainables.data.text import csv_text
from trainables.data.workshop import Workshop
from trainables.datasets.annotations import USER_TABLE, Table
from trainables.datasets.timed.folder import TimedFolder
from trainables.datasets.timed.labels import COLUMNS, LABELS_FILE, OPTIONAL_COLUMNS, RATE_FILE
from trainables.errors import InputError, unknown
from trainables.files import draft_folder
from trainables.settings import NextActionSettings


@dataclass(frozen=True)
class Video:
    """`features` is [frames, d]. Each action is its start and end, in seconds, and its label."""

    name: str
    features: ArrayLike
    actions: Iterable[tuple[float, float, str]]
    person: str = ""
    split: str = ""


class OwnDataset(Dataset[NextActionSettings]):
    """Next-action data in any format. It gets the checks and the splits of a `TimedFolder`."""

    reads = TimedFolder.reads
    how_to_get = f"It holds what your dataset's `videos` reads, and any {USER_TABLE}."

    @property
    @abstractmethod
    def frames_per_second(self) -> float: ...

    @abstractmethod
    def videos(self, folder: Path) -> Iterable[Video]: ...

    def sources(self, folder: Path, settings: NextActionSettings) -> list[Path]:
        return sorted(path for path in folder.rglob("*") if path.is_file())

    def convert(
        self, folder: Path, settings: NextActionSettings, out: Path, workshop: Workshop
    ) -> Description:
        with self._as_timed(folder, out, with_features=True) as timed:
            return TimedFolder().convert(timed, settings, out, workshop)

    def rate(self, folder: Path, settings: NextActionSettings, predictions: Path) -> list[Rating]:
        with TemporaryDirectory() as scratch, self._as_timed(folder, Path(scratch)) as timed:
            return TimedFolder().rate(timed, settings, predictions)

    def write_demo(self, folder: Path) -> None:
        raise InputError(f"{type(self).__name__} has no write_demo. Give its data with --data.")

    @contextmanager
    def _as_timed(self, folder: Path, parent: Path, with_features: bool = False) -> Iterator[Path]:
        with draft_folder(parent) as timed:
            rows, names = [[*COLUMNS, *OPTIONAL_COLUMNS]], set()
            for video in self.videos(folder):
                file = timed / "features" / f"{video.name}.npy"
                if video.name in names or not file.resolve().is_relative_to(timed.resolve()):
                    raise InputError(f"Give the video {video.name!r} a plain name of its own.")
                names.add(video.name)
                if with_features:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    np.save(file, np.asarray(video.features, np.float32))
                for start, end, label in video.actions:
                    fields = video.name, f"{start:f}", f"{end:f}", label, video.person, video.split
                    rows.append(list(map(str, fields)))
            (timed / LABELS_FILE).write_text(csv_text(rows), encoding="utf-8")
            (timed / RATE_FILE).write_text(f"{self.frames_per_second}\n")
            if (folder / USER_TABLE).exists():
                (timed / USER_TABLE).write_bytes((folder / USER_TABLE).read_bytes())
            try:
                yield timed
            except InputError as error:
                origin = f"{type(self).__name__}'s "
                raise InputError(str(error).replace(f"{timed}/", origin)) from None


class WithTable(Dataset[S]):
    """A dataset whose annotations come from `table`, which has a row for each action.

    With `by="verb"` it has one for each verb's number instead, where the dataset has verbs.
    """

    def __init__(self, dataset: Dataset[S], table: Path | str, by: str = "action") -> None:
        self._dataset, self._table, self._by = dataset, Path(table).expanduser(), by
        self.reads, self.how_to_get = dataset.reads, dataset.how_to_get

    def reader(self) -> list[str]:
        return [*self._dataset.reader(), self._by]

    def sources(self, folder: Path, settings: S) -> list[Path]:
        if not self._table.is_file():
            raise InputError(f"{self._table} is not a file. Correct the path given to WithTable.")
        return [*self._dataset.sources(folder, settings), self._table]

    def convert(self, folder: Path, settings: S, out: Path, workshop: Workshop) -> Description:
        table = Table(self._table, self._by)
        found = self._dataset.convert(folder, settings, out, workshop)
        keys = {name: [a.names[i] for i in a.of_action] for name, a in found.annotations.items()}
        keys["action"] = found.classes
        if self._by not in keys:
            raise InputError(unknown("key for a table", self._by, keys))
        annotations = found.annotations | table.annotate(keys[self._by])
        facts = found.facts | {"annotations": f"from your {self._table.name}"}
        return found.model_copy(update={"annotations": annotations, "facts": facts})

    def write_demo(self, folder: Path) -> None:
        self._dataset.write_demo(folder)

    def rate(self, folder: Path, settings: S, predictions: Path) -> list[Rating]:
        return self._dataset.rate(folder, settings, predictions)

    def downloads(self, folder: Path, settings: S) -> Sequence[Download]:
        return self._dataset.downloads(folder, settings)

    def from_videos(self, own: OwnVideos, folder: Path, workshop: Workshop) -> list[str]:
        return self._dataset.from_videos(own, folder, workshop)
