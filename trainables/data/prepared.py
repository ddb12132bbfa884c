"""Converting a user's data folder to Arrow once, and finding the result again."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field

from trainables.data.downloads import Download
from trainables.data.drafts import held_draft, remove_abandoned
from trainables.data.formats import FORMAT, Versioned
from trainables.data.sealed import Contents, Stamps, is_intact
from trainables.data.workshop import Hands, Workshop, make_here
from trainables.errors import InputError, unknown
from trainables.files import digest, source_digest, stamps
from trainables.settings import Settings
from trainables.settings.extraction import Extraction

FRAMES_FILE = "frames.arrow"
MANIFEST_FILE = "manifest.json"

S = TypeVar("S", bound=Settings)


class Annotation(BaseModel):
    """A coarser label that follows from the action: `names[of_action[action]]`."""

    names: list[str]
    of_action: list[int]


class Description(BaseModel):
    """What a prepared dataset holds. `facts` are shown to the user and logged to MLflow."""

    task: str
    metric: str
    classes: list[str]
    annotations: dict[str, Annotation]
    splits: list[int]
    facts: dict[str, str]
    extractor: dict[str, Any] = {}
    """What turned video into these features, if cyclesweep did."""

    def identity(self) -> dict[str, Any]:
        """What travels with a model's weights, as they mean nothing without it."""
        return {"format": FORMAT, "classes": self.classes, "extractor": self.extractor}


class Rating(BaseModel):
    """The metrics of some prediction files, with whatever a reader of them should know."""

    name: str
    metrics: dict[str, float]
    notes: list[str] = []


class _Manifest(Versioned):
    description: Description


class _Pointer(Versioned):
    """From the stamp of a user's files to their prepared folder, as that was last checked."""

    fingerprint: str = Field(pattern="^[0-9a-f]+$")
    checked: Stamps


@dataclass(frozen=True)
class PreparedData:
    """A folder of Arrow files, named by the hash of its contents. Videos stay in `source`."""

    folder: Path
    description: Description
    source: Path

    @property
    def fingerprint(self) -> str:
        return self.folder.name


@dataclass(frozen=True)
class OwnVideos:
    """A folder of long videos, the timed labels of their actions, and how to make features."""

    videos: Path
    spreadsheet: Path
    extraction: Extraction


class Dataset(ABC, Generic[S]):
    """Reads one file layout."""

    how_to_get: str
    reads: tuple[str, ...] = ()
    """The settings on which the result of `convert` depends."""

    @abstractmethod
    def sources(self, folder: Path, settings: S) -> list[Path]:
        """Every file in `folder` that `convert` may read, whether it exists or not."""

    @abstractmethod
    def convert(self, folder: Path, settings: S, out: Path, workshop: Workshop) -> Description:
        """Check the user's files, and write the task's Arrow files into `out`."""

    @abstractmethod
    def write_demo(self, folder: Path) -> None:
        """Fill `folder` with a small, learnable, synthetic dataset in this layout."""

    @abstractmethod
    def rate(self, folder: Path, settings: S, predictions: Path) -> list[Rating]:
        """Score prediction files against the labels in `folder`, which may lack features."""

    def downloads(self, folder: Path, settings: S) -> Sequence[Download]:
        """What `--download` fetches, unless `folder` has it. By default nothing is public."""
        raise InputError(f"This dataset has no public download. {self.how_to_get}")

    def from_videos(self, own: OwnVideos, folder: Path, workshop: Workshop) -> list[str]:
        """Write `folder` in this layout, and return what the user should know of it."""
        raise InputError(
            "This sweep's data cannot be made with --videos. Use dense or next-action to forecast "
            "from long videos, or give clips a folder of short ones with --data."
        )

    def reader(self) -> list[str]:
        """Names the class. The module of a user's class is named by the hash of its code."""
        return [type(self).__module__, type(self).__name__]

    def missing(self, path: Path) -> InputError:
        return InputError(
            f"{path} is missing. {self.how_to_get} Then give the folder with --data. "
            "To try the command on synthetic data, use --demo."
        )


def chosen_splits(splits: Collection[int], settings: Settings) -> list[int]:
    """The split that the settings name, or else all."""
    if settings.split is None:
        return list(splits)
    if settings.split not in splits:
        raise InputError(unknown("split", str(settings.split), list(map(str, splits))))
    return [settings.split]


def prepare(
    dataset: Dataset[S], folder: Path, settings: S, cache: Path, hands: Hands = make_here
) -> PreparedData:
    """Convert `folder`, unless `cache` holds the result for these very files, and it is intact."""
    if not folder.is_dir():
        raise dataset.missing(folder)
    workshop = Workshop(cache / "parts", hands)
    for parent in (cache, workshop.folder):
        remove_abandoned(parent)
    pointer_path = cache / "sources" / _stamp(dataset, folder, settings)
    if known := _Pointer.read(pointer_path):
        prepared = cache / known.fingerprint
        checked = stamps(prepared.glob("*"))
        manifest = _Manifest.read(prepared / MANIFEST_FILE)
        if manifest and is_intact(prepared, known.checked):
            if checked != known.checked:
                _point(pointer_path, prepared, checked)
            return PreparedData(prepared, manifest.description, folder)

    with held_draft(cache) as draft:
        description = dataset.convert(folder, settings, draft, workshop)
        manifest = _Manifest(description=description)
        (draft / MANIFEST_FILE).write_text(manifest.model_dump_json(), encoding="utf-8")
        contents = Contents.of(draft)
        contents.publish(prepared := cache / contents.fingerprint)
    _point(pointer_path, prepared, stamps(prepared.glob("*")))
    return PreparedData(prepared, description, folder)


def _stamp(dataset: Dataset[S], folder: Path, settings: S) -> str:
    """Changes with the readers, their tables and settings, and any source, though it reads none."""
    files = stamps(dataset.sources(folder, settings))
    code = list(map(source_digest, ("data*/**/*.py", "video/*.py", "datasets/tables/*.csv")))
    read = settings.model_dump(mode="json", include=set(dataset.reads))
    return digest([dataset.reader(), code, read, files])


def _point(path: Path, prepared: Path, checked: Stamps) -> None:
    path.parent.mkdir(exist_ok=True)
    with held_draft(prepared.parent) as draft:
        pointer = _Pointer(fingerprint=prepared.name, checked=checked)
        (draft / path.name).write_text(pointer.model_dump_json(), encoding="utf-8")
        (draft / path.name).replace(path)
