"""The text files of an MS-TCN folder, from a spreadsheet of timed labels."""

from collections.abc import Iterable, Mapping

import numpy as np

from trainables.data.arrow import Integers
from trainables.data.next_action import TEST, VALIDATION
from trainables.data.text import csv_text
from trainables.datasets.mstcn.files import MIN_FRAMES
from trainables.datasets.people import GROUPS_FILE
from trainables.datasets.timed.labels import Sheet, Span, classes_of
from trainables.video.timeline import num_times_before

BACKGROUND = "background"

_GAP = -1


def label_files(
    sheet: Sheet, num_frames: Mapping[str, int], rate: float
) -> tuple[dict[str, str], list[str]]:
    classes = classes_of(sheet)
    background = next((name for name in classes if name.casefold() == BACKGROUND), BACKGROUND)
    files, num_gaps, unseen = {}, 0, list[Span]()
    for name, video in sheet.items():
        if num_frames[name] < MIN_FRAMES:
            raise video.spans[0].row.error(
                f"{name} has {num_frames[name]} frame(s) at rate={rate:g}, and a forecast needs "
                f"{MIN_FRAMES}. Remove its rows, or raise the rate with --set."
            )
        owners = _span_of_each_frame(video.spans, num_frames[name], rate)
        labels = np.array([*(span.label for span in video.spans), background])[owners]
        files[f"groundTruth/{name}.txt"] = _lines(labels)
        num_gaps += int((owners == _GAP).sum())
        unseen += [video.spans[n] for n in np.setdiff1d(range(len(video.spans)), owners)]

    notes = []
    if num_gaps:
        classes = list(dict.fromkeys([*classes, background]))
        notes.append(f"{num_gaps / sum(num_frames.values()):.1%} of frames are {background}")
    if unseen:
        notes.append(
            f"{len(unseen):,} row(s) get no frame, as line {unseen[0].row.line}: "
            "they fall between two frames, or other rows cover them"
        )
    if any(video.subset == VALIDATION for video in sheet.values()):
        notes.append("validation videos count as training: this layout draws its own from those")
    people = [(name, video.person) for name, video in sheet.items()]
    files[GROUPS_FILE] = csv_text([("video", "person"), *people])
    files["mapping.txt"] = _lines(f"{number} {name}" for number, name in enumerate(classes))
    for subset, tested in (("train", False), ("test", True)):
        listed = (name for name, video in sheet.items() if (video.subset == TEST) == tested)
        files[f"splits/{subset}.split1.bundle"] = _lines(f"{name}.txt" for name in listed)
    return files, notes


def _span_of_each_frame(spans: list[Span], num_frames: int, rate: float) -> Integers:
    """Of the spans that hold a frame's time, the one that began last, and then the shortest."""
    owners = np.full(num_frames, _GAP)
    for number, span in sorted(enumerate(spans), key=lambda s: (s[1].start_s, -s[1].end_s)):
        owners[num_times_before(span.start_s, rate) : num_times_before(span.end_s, rate)] = number
    return owners


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
