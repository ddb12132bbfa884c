"""Your own model, with a loss term whose weight is searched. docs/own-experiment.md explains it."""

from torch import nn

from orchestrator.space import LogUniform, OneOf, Sweep, WholeNumbers
from trainables.datasets.timed.folder import TimedFolder
from trainables.models.base import Model
from trainables.models.losses import cross_entropy
from trainables.settings import NextActionSettings


class Recurrent(Model):
    def __init__(self, shape, settings):
        super().__init__()
        self.settings, width = settings, settings.width
        self.gru = nn.GRU(shape.feature_dim, width, batch_first=True)
        self.neck = nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(settings.dropout))
        self.head = nn.Linear(width, shape.num_classes)

    @property
    def classifier(self):
        return self.head

    def represent(self, observation):
        states, _ = self.gru(observation.frames)  # [B, M, H]; frames after the cut are zero
        return self.neck(states[:, -1])[:, None]  # [B, 1, H], as there is one label to predict

    def forward(self, observation, targets):
        features = self.represent(observation)
        action = cross_entropy(self.head(features), targets.future_labels)
        sparsity = features.abs().mean(dim=(1, 2))  # Every term has a value for each sample.
        total = action + self.settings.lambda_sparse * sparsity
        return {"action": action, "sparsity": sparsity, "total": total}


class MySettings(NextActionSettings):
    own_models = {"recurrent": Recurrent}
    lambda_sparse: float = 0.1


SWEEP = Sweep(
    dataset=TimedFolder(),
    defaults=MySettings(model="recurrent", width=32, epochs=8, batch_size=32, learning_rate=0.01),
    ranges={
        "lambda_sparse": LogUniform(0.01, 1),
        "width": OneOf(32, 64, 128),
        "cycles": WholeNumbers(0, 2),
    },
)
