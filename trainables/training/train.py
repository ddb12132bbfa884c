"""Training one round."""

from pathlib import Path

from trainables.rounds import RoundResult, RoundSpec
from trainables.training.base_round import BaseLesson
from trainables.training.cycle_round import CycleLesson
from trainables.training.fine_tuned_round import FineTunedLesson
from trainables.training.lesson import Lesson
from trainables.training.loop import OnEpoch, fit
from trainables.training.team import Team


def train_round(
    spec: RoundSpec, folder: Path, team: Team, on_epoch: OnEpoch, checkpoints: Path | None = None
) -> RoundResult | None:
    """Train a round into `folder`. If `on_epoch` ends it, nothing is written or returned.

    Called again with the same `checkpoints` folder, it goes on from where it was.
    """
    lesson: Lesson
    if spec.step.cycle:
        of_cycles = CycleLesson if spec.setup.settings.trunk == "frozen" else FineTunedLesson
        lesson = of_cycles(spec, team)
    else:
        lesson = BaseLesson(spec, team)
        lesson.pretrain(checkpoints and checkpoints / "pretraining.safetensors")
    result = fit(lesson, on_epoch, checkpoints and checkpoints / "training.safetensors")
    if result:
        lesson.save(folder)
    return result
