"""What all folders of labelled video clips share: checking the clips, and preparing them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.data import limits
from trainables.data.arrow import read_table, write_table
from trainables.data.clips import CLASSES_FILE, HELD_OUT, SAMPLES_FILE, UNLABELLED
from trainables.data.prepared import Dataset, Description, Rating
from trainables.data.text import is_file
from trainables.data.workshop import Part, Workshop, in_buckets
from trainables.datasets.annotations import annotations_of
from trainables.datasets.backbones import copy_backbone, local_files
from trainables.datasets.clips.cache import CACHED_SETTINGS, cache_views, extractor_of
from trainables.datasets.clips.mirroring import in_mirror
from trainables.datasets.recognition_rating import rate
from trainables.datasets.video_files import VIDEO_SUFFIXES, files_below
from trainables.errors import InputError
from trainables.settings import ClipSettings
from trainables.video.inspection import FINDINGS_FILE

CLIPS_PER_INSPECTION = 128


@dataclass(frozen=True)
class Clip:
    """`path` is relative to the data folder."""

    id: str
    path: str
    label: int
    subset: str


class ClipFolder(Dataset[ClipSettings]):
    """Videos are read where they are. Only their list, and the backbone, are prepared."""

    reads = ("backbone", "freeze_backbone", "base_checkpoint", "width", *CACHED_SETTINGS)

    @abstractmethod
    def listing(self, folder: Path) -> tuple[list[str], list[Clip]]:
        """The classes and the clips. It opens no video."""

    def subsets(self, folder: Path, clips: list[Clip], contents: Sequence[str]) -> list[str]:
        """The subset of each clip, given a hash of each one's file."""
        return [clip.subset for clip in clips]

    def sources(self, folder: Path, settings: ClipSettings) -> list[Path]:
        files = files_below(folder, (".csv", ".json", ".txt", *VIDEO_SUFFIXES))
        return [*files, *local_files(settings.backbone), _checkpoint(settings)]

    def convert(
        self, folder: Path, settings: ClipSettings, out: Path, workshop: Workshop
    ) -> Description:
        classes, clips = self.listing(folder)
        limits.CLASSES.check(folder, len(classes))
        annotations, credit = annotations_of(folder, classes)
        backbone = copy_backbone(settings.backbone, out)
        description = Description(
            task="cached-clips" if settings.freeze_backbone else "clips",
            metric="top1",
            classes=classes,
            annotations=annotations,
            splits=[1],
            facts={},
            extractor=extractor_of(settings, backbone) if settings.freeze_backbone else {},
        )
        if settings.starts_trained:
            _adopt_checkpoint(description, settings, out)

        findings = self._inspect(folder, clips, workshop)
        subsets = self.subsets(folder, clips, findings["content"].tolist())
        samples = {
            **{
                name: np.array([getattr(c, name) for c in clips])
                for name in ("id", "path", "label")
            },
            "num_frames": findings["num_frames"],
            "content": findings["content"],  # So that the fingerprint covers the videos.
            "split1": np.array(subsets),
        }
        mirrors = np.array(in_mirror(classes, annotations))
        if backbone and settings.freeze_backbone:
            samples["first_row"] = cache_views(
                folder, samples, mirrors, backbone, description.extractor, out, workshop
            )
        write_table(out / SAMPLES_FILE, samples)
        write_table(out / CLASSES_FILE, {"in_mirror": mirrors})
        description.facts = {
            **_facts(samples),
            "classes": f"{len(classes):,}",
            "annotations": credit,
        }
        return description

    def rate(self, folder: Path, settings: ClipSettings, predictions: Path) -> list[Rating]:
        classes, clips = self.listing(folder)
        lists: dict[str, dict[str, int]] = {}
        for clip, subset in zip(clips, self.rated_subsets(folder, clips), strict=True):
            if subset in ("validation", "test") and clip.label != UNLABELLED:
                lists.setdefault(f"the {subset} clips", {})[clip.id] = clip.label
        if not lists:
            raise InputError(f"{folder} has no labelled validation or test clips to rate against.")
        unlabelled = [clip.id for clip in clips if clip.label == UNLABELLED]
        return rate(lists, classes, predictions, unlabelled)

    def rated_subsets(self, folder: Path, clips: list[Clip]) -> list[str]:
        """As `subsets`, with nothing prepared."""
        return [clip.subset for clip in clips]

    def _inspect(
        self, folder: Path, clips: list[Clip], workshop: Workshop
    ) -> dict[str, NDArray[Any]]:
        paths = [folder / clip.path for clip in clips]
        missing = [path for path in paths if not is_file(path)]
        if len(missing) > len(paths) / 2:
            raise self.missing(missing[0])
        buckets = in_buckets([clip.id for clip in clips], CLIPS_PER_INSPECTION)
        parts = [
            Part("trainables.video.inspection:inspect", [paths[n] for n in b]) for b in buckets
        ]
        tables = [read_table(f / FINDINGS_FILE) for f in workshop.make("Checking clips", parts)]
        order = np.argsort(np.concatenate(buckets))
        findings = {name: np.concatenate([t[name] for t in tables])[order] for name in tables[0]}
        if problems := list(filter(None, findings["problem"])):
            remedy = "Replace each, or remove it from the folder and from any list"
            heading = f"{len(problems):,} clip(s) cannot be used. {remedy}:"
            raise InputError("\n  ".join([heading, *problems]))
        return findings


def _checkpoint(settings: ClipSettings) -> Path:
    return Path(settings.base_checkpoint).expanduser()


def _adopt_checkpoint(description: Description, settings: ClipSettings, out: Path) -> None:
    if not (path := _checkpoint(settings)).is_file():
        raise InputError(f"The base_checkpoint {path} is not a file. Correct the setting.")
    # By name, as it needs torch, which sweep files must not import.
    resolve_name("trainables.video.checkpoint:adopt")(path, description, settings, out)


def _facts(samples: dict[str, NDArray[Any]]) -> dict[str, str]:
    subsets, contents = samples["split1"], samples["content"]
    facts = {"clips": ", ".join(f"{n:,} {name}" for name, n in Counter(subsets.tolist()).items())}
    trains = np.isin(subsets, ["train", HELD_OUT])
    trained = set(contents[trains])
    if count := sum(content in trained for content in contents[~trains]):
        facts["copies"] = f"{count:,} validation or test clips are copies of training clips"
    return facts
