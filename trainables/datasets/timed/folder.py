"""Any features with timed labels, prepared for the next-action task."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from trainables.data import next_action as stored
from trainables.data.arrow import write_array, write_table
from trainables.data.prepared import FRAMES_FILE, Description, Rating, chosen_splits
from trainables.data.text import Row, read_text, trimmed
from trainables.data.workshop import Workshop
from trainables.data.written import LEDGER_FILE, check_whole
from trainables.datasets.annotations import USER_TABLE, annotations_of
from trainables.datasets.extractor import EXTRACTOR_FILE, read_extractor
from trainables.datasets.mstcn.features import read_frames
from trainables.datasets.people import GROUPS_FILE
from trainables.datasets.recognition_rating import rate
from trainables.datasets.timed.demo import write_demo
from trainables.datasets.timed.features import choose_reading
from trainables.datasets.timed.labels import (
    LABELS_FILE,
    RATE_FILE,
    Sheet,
    classes_of,
    read_sheet,
    sheet_text,
)
from trainables.datasets.timed.own_videos import FromVideos
from trainables.datasets.timed.samples import (
    MIN_START_S,
    has_past,
    sample_columns,
    segments_of,
    subsets_of,
)
from trainables.datasets.video_files import files_below, stem
from trainables.errors import InputError, unknown
from trainables.settings import NextActionSettings

METRIC = "top1_action"

_RATE = TypeAdapter[float](Annotated[float, Field(ge=0.01, le=1000)])


class TimedFolder(FromVideos[NextActionSettings]):
    reads = ("modality", "context_s")
    time_axis = 0
    how_to_get = (
        f"The folder needs features/VIDEO.npy, {RATE_FILE} with their frames a second, and "
        f"{LABELS_FILE} with the columns video, start, end and label. `python -m "
        "orchestrator.prepare next-action --videos DIR --annotations CSV` makes it from videos."
    )

    def sources(self, folder: Path, settings: NextActionSettings) -> list[Path]:
        names = (LABELS_FILE, RATE_FILE, GROUPS_FILE, USER_TABLE, EXTRACTOR_FILE, LEDGER_FILE)
        return [*(folder / name for name in names), *_arrays(folder).values()]

    def write_demo(self, folder: Path) -> None:
        write_demo(folder)

    def label_files(
        self, sheet: Sheet, num_frames: Mapping[str, int], rate: float
    ) -> tuple[dict[str, str], list[str]]:
        subsets_of(sheet)  # It refuses now what the sweep would refuse after the extraction.
        return {LABELS_FILE: sheet_text(sheet), RATE_FILE: f"{rate}\n"}, []

    def convert(
        self, folder: Path, settings: NextActionSettings, out: Path, workshop: Workshop
    ) -> Description:
        if settings.modality != "rgb":
            raise InputError(f"{folder} has one kind of features. Leave out --set modality.")
        sheet, rate = self._read_sheet(folder), self._read_rate(folder)
        classes = classes_of(sheet)
        annotations, credit = annotations_of(folder, classes)
        files = self._feature_files(folder, sheet)
        reading = choose_reading(files, sheet, rate)
        columns = sample_columns(sheet, reading.num_frames, rate, settings.num_past_frames)
        write_table(out / stored.samples_file(1), columns)
        blocks = (
            block
            for video, count in reading.num_frames.items()
            for block in read_frames(files[video], reading.time_axes[video], count)
        )
        write_array(out / FRAMES_FILE, blocks)

        kept, subsets = columns["scored"], columns["subset"]
        counts = Counter(subsets[kept].tolist())
        facts = {
            "videos": f"{len(sheet):,}, of {len({v.person for v in sheet.values()}):,} people",
            "features": f"{reading.width:,} a frame, at {rate:g} frames a second",
            "actions": ", ".join(f"{counts[s]:,} {s.replace('_', ' ')}" for s in sorted(counts)),
            "classes": f"{len(classes):,}",
            "annotations": credit,
        }
        if num_early := (~kept).sum():
            facts["left out"] = f"{num_early:,} action(s) in a video's first {MIN_START_S:g} s"
        actions, tested = columns["action"][kept], subsets[kept] == stored.TEST
        if untaught := sorted(set(actions[tested]) - set(actions[~tested])):
            facts["only in test"] = ", ".join(classes[action] for action in untaught)
        return Description(
            task="next-label",
            metric=METRIC,
            classes=classes,
            annotations=annotations,
            splits=[1],
            facts=facts,
            extractor=read_extractor(folder),
        )

    def rate(self, folder: Path, settings: NextActionSettings, predictions: Path) -> list[Rating]:
        chosen_splits([1], settings)
        sheet = self._read_sheet(folder)
        subsets = subsets_of(sheet)
        tested = [s for s in segments_of(sheet) if subsets[s.video] == stored.TEST and has_past(s)]
        lists = {"the test actions": {segment.id: segment.action for segment in tested}}
        ratings = rate(lists, classes_of(sheet), predictions)
        for rating in ratings:
            rating.metrics = {METRIC: rating.metrics.pop("top1"), **rating.metrics}
        return ratings

    def _read_sheet(self, folder: Path) -> Sheet:
        check_whole(folder)
        return read_sheet(self._required(folder / LABELS_FILE), _video_of, folder)

    def _read_rate(self, folder: Path) -> float:
        text = trimmed(read_text(self._required(folder / RATE_FILE)))
        try:
            return _RATE.validate_python(text)
        except ValidationError:
            raise InputError(
                f"{folder / RATE_FILE} holds {text[:40]!r}. Write the features' frames a second "
                "as one number, such as 4 or 29.97."
            ) from None

    def _feature_files(self, folder: Path, sheet: Sheet) -> dict[str, Path]:
        if not (arrays := _arrays(folder)):
            raise self.missing(folder / "features" / "VIDEO.npy")
        for name, video in sheet.items():
            if name not in arrays:
                problem = f"{folder / 'features' / name}.npy is missing."
                raise video.spans[0].row.error(f"{problem} {unknown('video', name, arrays)}")
        return {name: arrays[name] for name in sheet}

    def _required(self, path: Path) -> Path:
        if not path.is_file():
            raise self.missing(path)
        return path


def _arrays(folder: Path) -> dict[str, Path]:
    paths = files_below(folder / "features", (".npy",))
    return {stem(path.relative_to(folder / "features").as_posix()): path for path in paths}


def _video_of(row: Row) -> str:
    return stem(row.fields[0].replace("\\", "/"))
