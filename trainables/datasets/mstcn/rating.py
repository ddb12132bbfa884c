"""Rating folders of dense predictions against an MS-TCN folder's labels."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from trainables.data.arrow import Integers
from trainables.data.prepared import Rating
from trainables.datasets.mstcn.files import Split, labels_path, read_labels
from trainables.errors import InputError
from trainables.scores import moc

_FIRST_CELL = f"obs-{moc.OBSERVED_SHARES[0]}"


def rate(
    labels: Path,
    classes: list[str],
    splits: Mapping[int, Split],
    wanted: list[int],
    predictions: Path,
) -> list[Rating]:
    """Rate each folder below `predictions` on the `wanted` splits that it covers."""
    if not (folders := _folders(predictions)):
        raise InputError(
            f"{predictions} has no folder named {_FIRST_CELL}. Write predictions as "
            "obs-0.2/VIDEO.txt and obs-0.3/VIDEO.txt, and give the folder that holds both."
        )

    @cache
    def truths(number: int) -> dict[str, Integers]:
        listed = splits[number].test.items()
        return {v: read_labels(labels_path(labels, v, row), classes) for v, row in listed}

    by_split = defaultdict(list)
    for folder in folders:
        for number in set(_splits_of(folder, splits)) & set(wanted):
            name = f"split {number}: {folder}"
            by_split[number].append(_rate(folder, name, truths(number), classes))
    if not by_split:
        raise InputError(
            f"{predictions} has no predictions for split {wanted[0]}. Leave out --set split."
        )
    ratings = [rating for number in sorted(by_split) for rating in by_split[number]]
    return [*ratings, _mean(by_split, len(splits))] if ratings[1:] else ratings


def _folders(predictions: Path) -> list[Path]:
    """Those that hold an `obs-0.2`, except unfinished drafts and what macOS adds to a zip."""
    found = (
        path.parent.relative_to(predictions) for path in predictions.glob(f"**/{_FIRST_CELL}/")
    )
    return sorted(
        predictions / folder
        for folder in found
        if not any(part.startswith((".", "__MACOSX")) for part in folder.parts)
    )


def _splits_of(folder: Path, splits: Mapping[int, Split]) -> list[int]:
    """The split that the path names, else those that it takes to account for the videos."""
    present = {path.stem for path in folder.glob(f"{_FIRST_CELL}/*.txt")}
    shares = {k: fmean(video in present for video in split.test) for k, split in splits.items()}
    named = [int(match[1]) for part in folder.parts if (match := re.fullmatch(r"split(\d+)", part))]
    if named and shares.get(named[-1]):
        return named[-1:]
    complete = [number for number, share in shares.items() if share == 1]
    if not any(shares.values()):
        raise InputError(
            f"{folder / _FIRST_CELL} has no test video of split {', '.join(map(str, splits))}. "
            "Name each file VIDEO.txt, as in groundTruth, and check --data and the split."
        )
    if not complete:
        return [max(shares, key=shares.__getitem__)]
    others = present.difference(*(splits[number].test for number in complete))
    return complete + [k for k, split in splits.items() if others.intersection(split.test)]


def _rate(folder: Path, name: str, truths: Mapping[str, Integers], classes: list[str]) -> Rating:
    tallies, num_missing = [], 0
    for video, truth in truths.items():
        for share in moc.OBSERVED_SHARES:
            path = folder / f"obs-{share}" / f"{video}.txt"
            if not path.is_file():
                raise InputError(f"{path} is missing. Every test video needs a prediction.")
            forecast = read_labels(path, classes)
            first, end = moc.span(len(truth), share, max(moc.PREDICTED_SHARES))
            _check_start(path, len(forecast), first, end, len(truth))
            num_missing += max(0, end - first - len(forecast))
            tallies.append(moc.tally(truth, forecast, share, len(classes)))
    score = moc.score(np.reshape(tallies, (len(truths), -1, *tallies[0].shape)))
    notes = [f"{num_missing:,} frames have no prediction, and count as wrong"] * bool(num_missing)
    return Rating(name=name, metrics=score.metrics, notes=notes)


def _check_start(path: Path, length: int, first: int, end: int, num_frames: int) -> None:
    """A file that includes the observed part would be scored against the wrong frames."""
    is_usual = min(abs(length - (stop - first)) for stop in (end, num_frames)) <= 1
    if not is_usual and (length > num_frames - first or abs(length - end) <= 1):
        raise InputError(
            f"{path} has {length} labels, so it seems to include the observed part. "
            f"Start it at the first unobserved frame, and write {end - first} labels."
        )


def _mean(by_split: Mapping[int, list[Rating]], num_splits: int) -> Rating:
    names = [name for name in next(iter(by_split.values()))[0].metrics if name.startswith("moc")]
    return Rating(
        name=f"mean of {len(by_split)} of {num_splits} splits, each the mean of its folders",
        metrics={
            name: fmean(fmean(r.metrics[name] for r in ratings) for ratings in by_split.values())
            for name in names
        },
    )
