"""A saved chain, which predicts from its folder alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from trainables.datasets.extractor import BACKBONE_FOLDER
from trainables.errors import InputError
from trainables.inference.card import Card
from trainables.inference.observer import Look, NoPastError, Observer, observer_of
from trainables.inference.questions import Question
from trainables.inference.ranking import Ranking
from trainables.inference.recordings import Recording
from trainables.inference.settings import settings_of
from trainables.rounds import NETWORK_FILE
from trainables.settings import ACTION
from trainables.tensors import Observation, RecognitionShape, Shape
from trainables.training.networks import network_of
from trainables.training.predictor import Heads


@dataclass(frozen=True)
class Sample:
    id: str
    recording: Recording
    question: Question


def columns_of(observer: Observer[Any, Any]) -> dict[str, type]:
    """Those of the rows that a model gives."""
    ranked = {"kind": str, "rank": int, "label": str, "probability": float}
    return {"id": str, **observer.places, **ranked}


class SavedModel:
    def __init__(self, folder: Path) -> None:
        self.card = card = Card.of(folder)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        settings, links = settings_of(card, folder), card.links(folder)
        self.observer = observer_of(card, settings, folder, self._device)
        self.columns = columns_of(self.observer)
        shape: Shape | RecognitionShape = (
            RecognitionShape(**card.shape, data_folder=folder / BACKBONE_FOLDER)
            if "trunk" in card.shape
            else Shape(**card.shape)
        )
        try:
            self._networks = {
                link: network_of(link, shape, settings).to(self._device).eval()
                for link in links
                if (link.folder / NETWORK_FILE).exists()
            }
        except RuntimeError as error:
            raise InputError(
                f"The weights in {folder} do not fit this cyclesweep's network: "
                f"{' '.join(str(error).split())[:200]} Load the folder with "
                "mlflow.pyfunc.load_model in a new process, which uses the code that it carries."
            ) from None
        self._heads = Heads(links, settings, self._device)
        self._ranking = Ranking(card.description)

    def predict(
        self, samples: Iterable[Sample], too_early: list[str] | None = None
    ) -> Iterator[tuple[Any, ...]]:
        """Rows of `columns`. Samples without a past are refused, or else added to `too_early`."""
        looks = self._looks(samples, too_early)
        while batch := list(islice(looks, self.observer.batch_size)):
            fields = zip(*(look.observation for _, look in batch), strict=True)
            logits = self._logits(Observation(*map(torch.cat, fields)).to(self._device))
            for (sample, look), own in zip(batch, logits.softmax(dim=-1), strict=True):
                if own.isnan().any():
                    raise InputError(
                        f"The prediction for {sample.id} is not a number. Check that its features "
                        "have the scale of the training data's."
                    )
                for answer in look.answers(own.numpy()):
                    for row in self._ranking.rows(answer, sample.question.top):
                        yield sample.id, *answer.place, *row

    def _looks(
        self, samples: Iterable[Sample], too_early: list[str] | None
    ) -> Iterator[tuple[Sample, Look]]:
        for sample in samples:
            try:
                yield sample, self.observer.look(sample.recording, sample.question)
            except NoPastError:
                if too_early is None:
                    raise
                too_early.append(sample.id)

    def _logits(self, observation: Observation) -> torch.Tensor:
        logits = self._heads.logits(lambda link: self._networks[link].represent(observation))
        return logits[ACTION].cpu()
