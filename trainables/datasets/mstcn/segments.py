"""The labelled segments of a folder in MS-TCN's layout, prepared for recognition."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.data.arrow import read_table, write_table
from trainables.data.clips import HELD_OUT, SAMPLES_FILE
from trainables.data.dense import FRAME_LABELS_FILE, VIDEOS_FILE
from trainables.data.prepared import Dataset, Description, Rating, chosen_splits
from trainables.data.workshop import Workshop
from trainables.datasets.mstcn.folder import MsTcnFolder
from trainables.datasets.recognition_rating import rate
from trainables.settings import DenseSettings, RecognitionSettings


@dataclass
class MsTcnSegments(Dataset[RecognitionSettings]):
    """A segment is a run of one label, background included. Its id is `VIDEO:FIRST-LAST`."""

    videos: MsTcnFolder = field(default_factory=MsTcnFolder)
    how_to_get: str = MsTcnFolder.how_to_get

    def sources(self, folder: Path, settings: RecognitionSettings) -> list[Path]:
        return self.videos.sources(folder, DenseSettings())

    def write_demo(self, folder: Path) -> None:
        self.videos.write_demo(folder)

    def convert(
        self, folder: Path, settings: RecognitionSettings, out: Path, workshop: Workshop
    ) -> Description:
        if not (folder / "features").is_dir():
            raise self.missing(folder / "features")
        dense = self.videos.convert(folder, DenseSettings(), out, workshop)
        segments = _segments(out, dense.splits)
        write_table(out / SAMPLES_FILE, segments)
        facts = {name: fact for name, fact in dense.facts.items() if name != "observed"}
        facts["segments"] = f"{len(segments['id']):,}"
        return dense.model_copy(update={"task": "segments", "metric": "top1", "facts": facts})

    def rate(self, folder: Path, settings: RecognitionSettings, predictions: Path) -> list[Rating]:
        with TemporaryDirectory() as scratch:
            out, labels_alone = Path(scratch), DenseSettings(observed="true-labels")
            dense = self.videos.convert(folder, labels_alone, out, Workshop(out))
            segments = _segments(out, dense.splits)
        lists = {}
        for split in chosen_splits(dense.splits, settings):
            tested = segments[f"split{split}"] == "test"
            truth = zip(segments["id"][tested].tolist(), segments["label"][tested], strict=True)
            lists[f"the test videos of split {split}"] = dict(truth)
        return rate(lists, dense.classes, predictions)


def _segments(prepared: Path, splits: list[int]) -> dict[str, NDArray[Any]]:
    videos = read_table(prepared / VIDEOS_FILE)
    labels = read_table(prepared / FRAME_LABELS_FILE)["label"]
    starts = np.cumsum(videos["num_frames"]) - videos["num_frames"]
    first_rows = np.union1d(starts, np.flatnonzero(np.diff(labels)) + 1)
    lengths = np.diff(first_rows, append=len(labels))
    video = np.searchsorted(starts, first_rows, side="right") - 1
    places = zip(videos["name"][video], first_rows - starts[video], lengths, strict=True)
    subsets = {name: videos[name][video] for name in (f"split{split}" for split in splits)}
    return {
        "id": np.array([f"{name}:{first}-{first + length - 1}" for name, first, length in places]),
        "label": labels[first_rows],
        "num_frames": lengths,
        "first_row": first_rows,
        **{name: np.where(own == "validation", HELD_OUT, own) for name, own in subsets.items()},
    }
