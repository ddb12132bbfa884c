"""What goes into a round and what comes out. A round trains one module of a chain."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from trainables.breakdown import Breakdown
from trainables.data.arrow import Integers
from trainables.data.prepared import PreparedData
from trainables.own_code import OwnCode
from trainables.settings import Settings

NETWORK_FILE = "network.safetensors"
HEAD_FILE = "head.safetensors"

Metrics = dict[str, float]


@dataclass(frozen=True)
class Step:
    """A place in a chain. Cycle 0 has one step, the base round."""

    cycle: int
    module: str

    def __str__(self) -> str:
        return f"cycle {self.cycle} {self.module}" if self.cycle else "base"


@dataclass(frozen=True)
class Link:
    """A finished round, as later rounds and inference refer to it."""

    step: Step
    folder: Path
    digest: str


@dataclass(frozen=True)
class Setup:
    """What all rounds of a chain share. A refit trains on the held-out people too."""

    data: PreparedData
    settings: Settings
    seed: int
    refit: bool = False
    code: OwnCode | None = None

    def __getstate__(self) -> dict[str, Any]:
        """The user's code is unpickled first, as it may define the class of the settings."""
        return {"code": self.code, **vars(self)}

    def groups(self, annotation: str) -> Integers:
        """Each action's class in an annotation. Random groups have the sizes of the table's."""
        groups = np.array(self.data.description.annotations[annotation].of_action)
        if self.settings.annotation_groups == "random":
            return np.random.default_rng([self.seed, *annotation.encode()]).permutation(groups)
        return groups


@dataclass(frozen=True)
class Trained:
    """A finished chain, which can predict."""

    setup: Setup
    links: tuple[Link, ...]


@dataclass(frozen=True)
class Alternatives:
    """Other values of settings that training does not read, so that one model serves them all.

    A base round scores each of the `changes` too, in every epoch after `after_epoch`.
    """

    changes: tuple[dict[str, Any], ...] = ()
    after_epoch: int = 0

    @property
    def names(self) -> set[str]:
        return {name for change in self.changes for name in change}


@dataclass(frozen=True)
class RoundSpec:
    """Everything that determines a round.

    With `stop_epoch` the round follows the usual schedule up to that epoch and never looks at
    validation data. Without it, the round keeps its best epoch.
    """

    setup: Setup
    step: Step
    earlier: tuple[Link, ...] = ()
    stop_epoch: int | None = None
    alternatives: Alternatives = Alternatives()


class Score(BaseModel):
    """How well a subset was predicted, in percent.

    `contributions` has one number for each independent unit (a sample or a video), and `value`
    is their mean, so that two scores on one subset can be compared in pairs. `changes` is the
    alternative that scored so, if the round's own settings did not.
    """

    value: float
    metrics: dict[str, float]
    contributions: list[float]
    changes: dict[str, Any] = {}


class Epoch(BaseModel):
    """One point of a round's curves. Epoch 0 is a warm start, before any training."""

    number: int
    ended_at: float
    seconds: float
    score: float | None
    metrics: dict[str, float]


class RoundResult(BaseModel):
    """A finished round. Its weights and `score` are those of `kept_epoch`."""

    epochs: list[Epoch]
    kept_epoch: int
    score: Score | None
    diagnostics: dict[str, float] = {}


class Assessment(BaseModel):
    """A refitted chain's scores on each labelled subset that it did not train on."""

    final: dict[str, Metrics]
    base: dict[str, Metrics]
    baselines: dict[str, dict[str, Metrics]]
    """By subset, then by the baseline's name."""
    fusion_weights: tuple[float, ...] = ()
    breakdown: Breakdown | None = Field(default=None, exclude=True)
    """Of test data, or else of validation data. Records keep it in a file of its own."""


@dataclass(frozen=True)
class RoundSize:
    """The bytes of a base round's files."""

    network: int
    representations: int
    head: int


@dataclass(frozen=True)
class Rehearsal:
    """What a few real steps suggest of a chain's rounds."""

    device: str
    step_s: float
    epoch_s: float
    cycle_epoch_s: float
    start_and_save_s: float
    assessment_s: float
    size: RoundSize
