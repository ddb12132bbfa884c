"""The samples of a folder in RU-LSTM's layout: a store of features, and lists of segments."""

from collections.abc import Iterator
from pathlib import Path

from trainables.data.text import read_rows
from trainables.datasets.rulstm.files import Segment, read_actions, read_segments
from trainables.datasets.rulstm.folder import ACTIONS_FILE
from trainables.datasets.rulstm.sampling import FPS
from trainables.datasets.rulstm.store import STORE_FILE, egtea_store, open_store
from trainables.errors import InputError
from trainables.inference.card import Card, check_classes
from trainables.inference.model import Sample
from trainables.inference.questions import NextActionQuestion
from trainables.inference.recordings import StoredVideo
from trainables.settings import NextActionSettings


def find_store(data: Path, settings: NextActionSettings) -> Path | None:
    modality = settings.modality
    names = f"{modality}_full", modality, egtea_store(settings.split or 1, modality), ""
    return next((data / name for name in names if (data / name / STORE_FILE).is_file()), None)


def stored_samples(
    data: Path, folder: Path, card: Card, question: NextActionQuestion, listing: Path | None
) -> Iterator[Sample]:
    """Those of the `listing`, or else of every test list."""
    if question.start is not None or question.rate:
        raise InputError(f"With {folder}, lists give each start, at {FPS} frames a second.")
    if not (lists := [listing] if listing else sorted(data.glob("test*.csv"))):
        raise InputError(f"{data} has no test*.csv. Name one of RU-LSTM's lists with --list.")
    is_egtea = folder.name.startswith(egtea_store(0, "")[:12])
    if not is_egtea and (actions := data / ACTIONS_FILE).is_file():
        check_classes(card.description.classes, [a.name for a in read_actions(actions)], actions)
    segments = [segment for path in lists for segment in _segments(path)]
    with open_store(folder) as store:
        for segment in segments:
            own = question.model_copy(update={"start": segment.start / FPS})
            yield Sample(segment.id, StoredVideo(store, segment.video), own)


def _segments(path: Path) -> list[Segment]:
    """A model can be asked about any of the datasets, so the list says how its ids are written."""
    numeric_ids = read_rows(path)[0].fields[0].isdecimal()
    return read_segments(path, [], labelled=False, numeric_ids=numeric_ids)
