"""The sweep of the scaling benchmark. Its model is named by path, so only workers import torch."""

from orchestrator.space import LogUniform, Sweep
from trainables.datasets.timed.folder import TimedFolder
from trainables.settings import NextActionSettings


class TrivialSettings(NextActionSettings):
    own_models = {"trivial": "benchmarks.trivial_model:Trivial"}  # noqa: RUF012


SWEEP = Sweep(
    dataset=TimedFolder(),
    defaults=TrivialSettings(model="trivial", epochs=2, cycles=0, learning_rate=0.01),
    ranges={"learning_rate": LogUniform(1e-3, 0.1)},
)
