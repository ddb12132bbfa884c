"""The largest input that is read. docs/data.md lists the same limits."""

from dataclasses import dataclass

from trainables.errors import InputError

_SELECT = "Check that it is the right file, or use a part of the data."


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    remedy: str = _SELECT

    def check(self, subject: object, count: float) -> None:
        if count > self.most:
            raise InputError(
                f"{subject} has more than {self.most:,} {self.unit}, which is the limit. "
                f"{self.remedy}"
            )


TEXT_BYTES = Limit(500_000_000, "bytes")
LINES = Limit(2_000_000, "lines")
ENTRIES = Limit(2_000_000, "entries")
LINE_LENGTH = Limit(100_000, "characters", "Check that it is the right file, with a row a line.")
NAME_LENGTH = Limit(1_000, "characters", "Shorten it.")
CLASSES = Limit(100_000, "classes", "Check the labels, or merge rare classes.")
FILES = Limit(2_000_000, "files", "Give a folder that holds the dataset alone.")

FEATURES = Limit(65_536, "features a frame", "Pool or project them to fewer.")
VIDEO_FRAMES = Limit(2_000_000, "frames", "Cut the video into parts, or lower the rate.")
LABELLED_FRAMES = Limit(250_000_000, "labelled frames", "Lower the frame rate, or list fewer.")
CLIP_FRAMES = Limit(20_000, "frames", "Cut it into one clip an action.")
PIXELS = Limit(70_000_000, "pixels a frame", "Scale the video down.")
ELONGATION = Limit(20, "times its short side as its long side", "Crop or pad the video.")

CHALLENGE_BYTES = Limit(2_000_000_000, "bytes", "List at most 100 actions for each sample.")
