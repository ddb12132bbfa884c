"""Making a data folder from long videos and a spreadsheet of timed labels."""

import shutil
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from trainables.data import limits
from trainables.data.npy import copy_rows
from trainables.data.prepared import Dataset, OwnVideos, S
from trainables.data.workshop import Part, Workshop
from trainables.data.written import Writer, check_free, write_folder
from trainables.datasets.annotations import USER_TABLE
from trainables.datasets.backbones import FILES
from trainables.datasets.extractor import (
    BACKBONE_FOLDER,
    EXTRACTOR_FILE,
    extractor_text,
    shared_extractor,
)
from trainables.datasets.timed.labels import Sheet, read_sheet
from trainables.datasets.timed.video_names import VideoNames, flat_names
from trainables.errors import InputError
from trainables.video.timeline import FEATURES_FILE, LENGTH_FILE, Length, num_times_before


class FromVideos(Dataset[S]):
    """A layout that has a `features/VIDEO.npy` for each video, and its labels as text."""

    time_axis: int
    """That of its arrays."""

    @abstractmethod
    def label_files(
        self, sheet: Sheet, num_frames: Mapping[str, int], rate: float
    ) -> tuple[dict[str, str], list[str]]:
        """The text of each file by its name, and what the user should know of them."""

    def from_videos(self, own: OwnVideos, folder: Path, workshop: Workshop) -> list[str]:
        if own.spreadsheet == folder / USER_TABLE:
            raise InputError(
                f"In a data folder, {USER_TABLE} is the table of preconditions and effects. "
                f"Rename or move {own.spreadsheet}."
            )
        videos = VideoNames(own.videos)
        by_file = read_sheet(own.spreadsheet, videos.find)
        names = flat_names(list(by_file))
        sheet = {names[file]: labelled for file, labelled in by_file.items()}
        paths = {names[file]: videos.paths[file] for file in by_file}
        arrays = [f"features/{name}.npy" for name in sheet]
        copies = {f"{BACKBONE_FOLDER}/{file}": file for file in FILES}
        check_free(folder, [*arrays, *copies, EXTRACTOR_FILE])
        extractor, backbone = shared_extractor(own.extraction, workshop.folder)

        num_frames = {}
        for name, length_s in _lengths_s(paths, workshop).items():
            sheet[name].check_length(length_s, "Write times as seconds, M:SS or H:MM:SS.")
            num_frames[name] = num_times_before(length_s, extractor.rate)
            limits.VIDEO_FRAMES.check(paths[name], num_frames[name])
        texts, notes = self.label_files(sheet, num_frames, extractor.rate)
        check_free(folder, texts)
        texts[EXTRACTOR_FILE] = extractor_text(extractor)

        arguments = {"backbone": str(backbone), "rate": extractor.rate, "size": extractor.size}
        maker = "trainables.video.frame_features:extract"
        parts = [
            Part(maker, [path], arguments, wants_gpu=True, wants_cores=True)
            for path in paths.values()
        ]
        made = zip(arrays, workshop.make("Extracting features", parts), strict=True)
        writers: dict[str, Writer] = {
            **{name: partial(self._copy_features, part) for name, part in made},
            **{name: partial(shutil.copyfile, backbone / file) for name, file in copies.items()},
            **{name: partial(_write_text, text) for name, text in texts.items()},
        }
        write_folder(folder, writers)
        if unused := sorted(videos.paths.keys() - by_file.keys()):
            notes.append(f"{len(unused):,} video(s) have no row and are left out, as {unused[0]}")
        if all(video.person == file.casefold() for file, video in by_file.items()):
            notes.append("no column is named person, so each video counts as another person")
        tested = sorted({video.person for video in sheet.values() if video.subset == "test"})
        return [f"tested on {', '.join(tested[:10])}{', ...' * (len(tested) > 10)}", *notes]

    def _copy_features(self, part: Path, path: Path) -> None:
        copy_rows(part / FEATURES_FILE, path, transposed=self.time_axis == 1)


def _lengths_s(paths: Mapping[str, Path], workshop: Workshop) -> dict[str, float]:
    parts = [Part("trainables.video.timeline:measure", [path]) for path in paths.values()]
    made = workshop.make("Checking videos", parts)
    lengths = [Length.model_validate_json((part / LENGTH_FILE).read_bytes()) for part in made]
    if problems := [length.problem for length in lengths if length.problem]:
        heading = f"{len(problems):,} video(s) cannot be used. Replace each, or remove its rows:"
        raise InputError("\n  ".join([heading, *problems]))
    return {name: length.seconds for name, length in zip(paths, lengths, strict=True)}


def _write_text(text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8")
