"""A recogniser's labels for the observed parts of test videos, as the 2018 package stores them."""

from pathlib import Path

import numpy as np

from trainables.data.arrow import Integers
from trainables.datasets.mstcn.features import MAX_LENGTH_MISMATCH
from trainables.datasets.mstcn.files import read_labels
from trainables.errors import InputError
from trainables.scores import moc

DECODED = "decoded"


def decoded_folder(folder: Path, split: int) -> Path:
    return folder / DECODED / f"split{split}"


def read_recognised(folder: Path, num_frames: dict[str, int], classes: list[str]) -> Integers:
    """The observed parts of these videos, end to end: each video at 20%, then at 30%."""
    parts = []
    for video, length in num_frames.items():
        for share in moc.OBSERVED_SHARES:
            path, wanted = folder / f"obs-{share}" / f"{video}.txt", moc.num_observed(length, share)
            labels = read_labels(path, classes)
            if not len(labels) or abs(len(labels) - wanted) > MAX_LENGTH_MISMATCH:
                raise InputError(
                    f"{path} has {len(labels)} labels, but {share:.0%} of its video is {wanted} "
                    "frames. Run the recogniser on the observed frames alone, at the full rate."
                )
            parts.append(labels[np.minimum(np.arange(wanted), len(labels) - 1)])
    return np.concatenate(parts)
