"""Any folder in MS-TCN's layout, prepared for the dense-future task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np

from trainables.data import limits
from trainables.data.arrow import write_array, write_table
from trainables.data.dense import FRAME_LABELS_FILE, VIDEOS_FILE, recognised_file
from trainables.data.downloads import Archive, Download
from trainables.data.prepared import (
    FRAMES_FILE,
    Description,
    Rating,
    chosen_splits,
)
from trainables.data.text import read_text
from trainables.data.workshop import Workshop
from trainables.data.written import LEDGER_FILE, check_whole
from trainables.datasets.annotations import USER_TABLE, annotations_of
from trainables.datasets.extractor import EXTRACTOR_FILE, read_extractor
from trainables.datasets.mstcn.demo import write_demo
from trainables.datasets.mstcn.features import read_features
from trainables.datasets.mstcn.files import (
    MIN_FRAMES,
    Split,
    labels_path,
    mapping_path,
    read_classes,
    read_labels,
    read_splits,
    split_lists,
)
from trainables.datasets.mstcn.from_sheet import label_files
from trainables.datasets.mstcn.rating import rate
from trainables.datasets.mstcn.recognised import DECODED, decoded_folder, read_recognised
from trainables.datasets.people import GROUPS_FILE, hold_out, people_of
from trainables.datasets.timed.labels import Sheet
from trainables.datasets.timed.own_videos import FromVideos
from trainables.errors import InputError
from trainables.settings import DenseSettings


@dataclass
class MsTcnFolder(FromVideos[DenseSettings]):
    """With `observed=recognised`, a recogniser's labels are written in place of the frames."""

    reads = ("observed",)
    time_axis = 1

    how_to_get: str = (
        "The folder needs mapping.txt, features/VIDEO.npy, groundTruth/VIDEO.txt, "
        "splits/train.split1.bundle and splits/test.split1.bundle. `python -m "
        "orchestrator.prepare dense --videos DIR --annotations CSV` makes it from videos."
    )
    archive: Archive | None = None

    def downloads(self, folder: Path, settings: DenseSettings) -> Sequence[Download]:
        return [self.archive] if self.archive else super().downloads(folder, settings)

    def sources(self, folder: Path, settings: DenseSettings) -> list[Path]:
        return [
            mapping_path(folder),
            *split_lists(folder).values(),
            *folder.glob("groundTruth/*.txt"),
            *(folder.glob("features/*.npy") if settings.observed == "features" else ()),
            *(folder.glob(f"{DECODED}/*/*/*.txt") if settings.observed == "recognised" else ()),
            folder / GROUPS_FILE,
            folder / USER_TABLE,
            folder / EXTRACTOR_FILE,
            folder / LEDGER_FILE,
        ]

    def write_demo(self, folder: Path) -> None:
        write_demo(folder)

    def label_files(
        self, sheet: Sheet, num_frames: Mapping[str, int], rate: float
    ) -> tuple[dict[str, str], list[str]]:
        return label_files(sheet, num_frames, rate)

    def rate(self, folder: Path, settings: DenseSettings, predictions: Path) -> list[Rating]:
        classes, splits = self._read_lists(folder)
        wanted = chosen_splits(splits, settings)
        return rate(folder / "groundTruth", classes, splits, wanted, predictions)

    def convert(
        self, folder: Path, settings: DenseSettings, out: Path, workshop: Workshop
    ) -> Description:
        classes, splits = self._read_lists(folder)
        annotations, credit = annotations_of(folder, classes)
        if settings.observed == "features" and not (folder / "features").is_dir():
            raise InputError(
                f"{self.missing(folder / 'features')} To forecast from labels alone, use "
                "--set observed=true-labels or --set observed=recognised."
            )
        observed = settings.observed.replace("-", " ")
        if settings.observed == "recognised":
            splits = _with_recognised_labels(splits, folder)
            observed = f"a recogniser's labels, which exist for split {', '.join(map(str, splits))}"
        listed = {
            v: row for split in splits.values() for v, row in (split.train | split.test).items()
        }
        videos = sorted(listed)
        paths = {v: labels_path(folder / "groundTruth", v, listed[v]) for v in videos}
        people = people_of(videos, folder)
        subsets = {
            f"split{number}": np.array(_subset_of_each(videos, people, number, split))
            for number, split in splits.items()
        }

        lengths = _write_labels(paths, classes, out / FRAME_LABELS_FILE)
        index = {"name": np.array(videos), "num_frames": np.array(list(lengths.values()))}
        write_table(out / VIDEOS_FILE, index | subsets)
        if settings.observed == "features":
            files = {folder / "features" / f"{video}.npy": n for video, n in lengths.items()}
            write_array(out / FRAMES_FILE, read_features(files))
        if settings.observed == "recognised":
            for number, split in splits.items():
                tested = {video: lengths[video] for video in split.test}
                labels = read_recognised(decoded_folder(folder, number), tested, classes)
                write_table(out / recognised_file(number), {"label": labels})
        return Description(
            task="dense",
            metric="moc",
            classes=classes,
            annotations=annotations,
            splits=list(splits),
            facts={
                "videos": f"{len(videos):,}, of {len({people[v] for v in videos}):,} people",
                "classes": f"{len(classes):,}",
                "observed": observed,
                "annotations": credit,
            },
            extractor=read_extractor(folder) if settings.observed == "features" else {},
        )

    def _read_lists(self, folder: Path) -> tuple[list[str], dict[int, Split]]:
        check_whole(folder)
        for path in (mapping_path(folder), folder / "groundTruth"):
            if not path.exists():
                raise self.missing(path)
        classes = read_classes(mapping_path(folder))
        if not (splits := read_splits(folder)):
            raise self.missing(folder / "splits" / "train.split1.bundle")
        return classes, splits


def _with_recognised_labels(splits: dict[int, Split], folder: Path) -> dict[int, Split]:
    if found := {k: split for k, split in splits.items() if decoded_folder(folder, k).is_dir()}:
        return found
    raise InputError(
        f"{decoded_folder(folder, min(splits))} is missing. With observed=recognised it holds "
        "obs-0.2/VIDEO.txt and obs-0.3/VIDEO.txt: a recogniser's labels for the observed part of "
        "each test video. MS-TCN's archive has none: they come with the data package of "
        "github.com/yabufarha/anticipating-activities. Add them, or use --set observed=true-labels."
    )


def _write_labels(paths: Mapping[str, Path], classes: list[str], out: Path) -> dict[str, int]:
    """Returns the number of frames of each video."""
    for count in accumulate(read_text(path).count("\n") for path in paths.values()):
        limits.LABELLED_FRAMES.check(next(iter(paths.values())).parent, count)
    labels = {video: read_labels(path, classes) for video, path in paths.items()}
    for video, frames in labels.items():
        if len(frames) < MIN_FRAMES:
            raise InputError(
                f"{paths[video]} has {len(frames)} labels, and a forecast needs "
                f"{MIN_FRAMES}. Write one label for each frame."
            )
    write_table(out, {"label": np.concatenate(list(labels.values()))})
    return {video: len(frames) for video, frames in labels.items()}


def _subset_of_each(
    videos: list[str], people: dict[str, str], number: int, split: Split
) -> list[str]:
    subset_of = (
        dict.fromkeys(split.train, "train")
        | dict.fromkeys(hold_out(split.train, people, number), "validation")
        | dict.fromkeys(split.test, "test")
    )
    return [subset_of.get(video, "unused") for video in videos]
