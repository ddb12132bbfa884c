"""A list of samples, as a split's protocol uses it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from trainables.data.arrow import Integers
from trainables.datasets.rulstm.files import UNLABELLED, Segment
from trainables.datasets.rulstm.sampling import past_frames
from trainables.errors import InputError
from trainables.scores.next_action import Flags


@dataclass(frozen=True)
class SampleList:
    path: Path
    segments: list[Segment]
    groups: dict[str, Flags]
    scores_discarded: bool

    def __post_init__(self) -> None:
        if not self.kept.any():
            raise InputError(
                f"Every action in {self.path} starts by frame 8, so nothing precedes it. "
                "Give start and end as frame numbers, at 30 frames a second."
            )

    @cached_property
    def ids(self) -> list[str]:
        return [segment.id for segment in self.segments]

    @cached_property
    def starts(self) -> Integers:
        return np.array([segment.start for segment in self.segments])

    @cached_property
    def actions(self) -> Integers:
        return np.array([segment.action for segment in self.segments])

    @cached_property
    def kept(self) -> Flags:
        """The samples that have a past. The others are discarded."""
        return np.asarray(past_frames(self.starts).any(axis=1))

    @property
    def scored(self) -> Flags:
        return np.asarray((self.actions != UNLABELLED) & (self.kept | self.scores_discarded))
