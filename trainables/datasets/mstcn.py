"""Any folder in MS-TCN's layout, prepared for the dense-future task."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trainables.data.arrow import write_array, write_table
from trainables.data.prepared import FRAMES_FILE, Annotation, Dataset, Description
from trainables.datasets.annotations import SALADS_ACTIONS, USER_TABLE, Table
from trainables.datasets.mstcn_demo import write_demo
from trainables.datasets.mstcn_features import read_features
from trainables.datasets.mstcn_files import (
    Split,
    mapping_path,
    read_classes,
    read_labels,
    read_splits,
    split_lists,
)
from trainables.datasets.people import GROUPS_FILE, hold_out, people_of
from trainables.errors import InputError
from trainables.settings import DenseSettings

MIN_FRAMES = 10


@dataclass
class MsTcnFolder(Dataset[DenseSettings]):
    """Writes `frames.arrow` and `labels.arrow`, with `videos.arrow` as the index of both."""

    how_to_get: str = (
        "The folder needs mapping.txt, features/VIDEO.npy, groundTruth/VIDEO.txt, "
        "splits/train.split1.bundle and splits/test.split1.bundle."
    )

    def sources(self, folder: Path, settings: DenseSettings) -> list[Path]:
        return [
            mapping_path(folder),
            *split_lists(folder).values(),
            *folder.glob("groundTruth/*.txt"),
            *folder.glob("features/*.npy"),
            folder / GROUPS_FILE,
            folder / USER_TABLE,
        ]

    def write_demo(self, folder: Path) -> None:
        write_demo(folder)

    def convert(self, folder: Path, settings: DenseSettings, out: Path) -> Description:
        for path in (mapping_path(folder), folder / "groundTruth", folder / "features"):
            if not path.exists():
                raise self.missing(path)
        classes = read_classes(mapping_path(folder))
        annotations, credit = _annotations(folder, classes)
        if not (splits := read_splits(folder)):
            raise self.missing(folder / "splits" / "train.split1.bundle")
        videos = sorted({video for split in splits.values() for video in split.train + split.test})
        people = people_of(videos, folder)
        subsets = {
            f"split{number}": np.array(_subset_of_each(videos, people, number, split))
            for number, split in splits.items()
        }

        labels = [read_labels(folder / "groundTruth" / f"{video}.txt", classes) for video in videos]
        lengths = np.array(list(map(len, labels)))
        if lengths.min() < MIN_FRAMES:
            raise InputError(
                f"{folder / 'groundTruth' / videos[lengths.argmin()]}.txt has {lengths.min()} "
                f"labels, and a forecast needs {MIN_FRAMES}. Write one label for each frame."
            )
        paths = [folder / "features" / f"{video}.npy" for video in videos]
        write_array(out / FRAMES_FILE, read_features(dict(zip(paths, lengths, strict=True))))
        write_table(out / "labels.arrow", {"label": np.concatenate(labels)})
        write_table(
            out / "videos.arrow", {"name": np.array(videos), "num_frames": lengths, **subsets}
        )
        return Description(
            task="dense",
            metric="moc",
            classes=classes,
            annotations=annotations,
            splits=list(splits),
            facts={
                "videos": f"{len(videos):,}, of {len({people[v] for v in videos}):,} people",
                "classes": f"{len(classes):,}",
                "annotations": credit,
            },
        )


def _subset_of_each(
    videos: list[str], people: dict[str, str], number: int, split: Split
) -> list[str]:
    subset_of = (
        dict.fromkeys(split.train, "train")
        | dict.fromkeys(hold_out(split.train, people, number), "validation")
        | dict.fromkeys(split.test, "test")
    )
    return [subset_of.get(video, "unused") for video in videos]


def _annotations(folder: Path, classes: list[str]) -> tuple[dict[str, Annotation], str]:
    if (folder / USER_TABLE).exists():
        table = Table(folder / USER_TABLE, "action")
    elif (table := Table(SALADS_ACTIONS, "action")).lacks(classes):
        return {}, f"none (no {USER_TABLE}), so cycles feed back the action alone"
    return table.annotate(classes), table.credit
