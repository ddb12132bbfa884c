"""Means over seeds, their intervals, and what a paired difference allows one to say."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean, stdev

from scipy.special import stdtrit

LEVEL = 0.95


class Finding(Enum):
    HIGHER = auto()
    LOWER = auto()
    UNCLEAR = auto()
    ONE_VALUE = auto()
    NO_SPREAD = auto()


@dataclass(frozen=True)
class Figure:
    """A score on each seed. Baselines and published figures have one value, and no interval."""

    values: tuple[float, ...]

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def margin(self) -> float | None:
        """Half the width of Student's t interval for the mean."""
        if (count := len(self.values)) < 2:
            return None
        return float(stdtrit(count - 1, (1 + LEVEL) / 2)) * stdev(self.values) / math.sqrt(count)

    @property
    def interval(self) -> tuple[float, float] | None:
        margin = self.margin
        return None if margin is None else (self.mean - margin, self.mean + margin)

    @property
    def finding(self) -> Finding:
        """Of a difference. It is higher or lower where its whole interval is."""
        if not self.interval:
            return Finding.ONE_VALUE
        low, high = (round(end, 9) for end in self.interval)  # Equal scores may differ by rounding.
        if low == high != 0:  # Scores count hits, so few seeds can agree by chance.
            return Finding.NO_SPREAD
        return Finding.HIGHER if low > 0 else Finding.LOWER if high < 0 else Finding.UNCLEAR

    def __sub__(self, other: "Figure") -> "Figure":
        """On the seeds that both have. A single value is taken from every seed."""
        taken = other.values if other.values[1:] else other.values * len(self.values)
        return Figure(tuple(a - b for a, b in zip(self.values, taken, strict=False)))

    def text(self, *, signed: bool = False) -> str:
        mean = f"{self.mean:+.2f}" if signed else f"{self.mean:.2f}"
        return mean if self.margin is None else f"{mean} ± {self.margin:.2f}"
