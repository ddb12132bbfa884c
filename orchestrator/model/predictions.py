"""Running a saved model over a folder, and writing what it says as a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from orchestrator.console import console, say
from orchestrator.record.home import lasting_path
from trainables.data.text import as_cell
from trainables.errors import InputError
from trainables.files import draft_folder
from trainables.inference.folder import samples_in
from trainables.inference.model import Sample, SavedModel
from trainables.scores.recognition import PREDICTIONS_FILE


def write_predictions(
    folder: Path, data: Path, listing: Path | None, asked: Mapping[str, str], out: Path
) -> None:
    """The file appears whole or not at all."""
    model, too_early, count = SavedModel(folder), list[str](), 0
    path, header = lasting_path(out), list(model.columns)
    path = path if path.suffix.lower() == ".csv" else path / PREDICTIONS_FILE
    question = model.observer.question().updated(asked)
    samples = samples_in(data, model.observer, question, listing)

    def counted() -> Iterator[Sample]:
        nonlocal count
        for count, sample in enumerate(samples, start=1):
            if count % model.observer.batch_size == 0:
                status.update(f"Predicting sample {count:,}")
            yield sample
        if len(too_early) == count:
            raise InputError("Every action starts too early to have a past. Check the times.")

    try:
        _check_ours(path)
        with console.status("Predicting") as status, draft_folder(path.parent) as draft:
            _write(draft / path.name, header, model.predict(counted(), too_early))
            (draft / path.name).replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose another place with --out."
        ) from None
    say("Predictions", f"{path}, for {count - len(too_early):,} sample(s)")
    if too_early:
        say("Left out", f"{len(too_early):,} with nothing before them, as in {too_early[0]}")


def _check_ours(path: Path) -> None:
    """A slip of --out must not cost a user their labels or their list."""
    if path.exists():
        with path.open("rb") as file:
            first = file.readline(200)
        if first and not first.endswith(b",kind,rank,label,probability\n"):
            raise InputError(f"{path} exists, and is not from predict. Choose another --out.")


def _write(path: Path, header: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    # A file's name may hold bytes that are not text.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for id_, *place, kind, rank, label, probability in rows:
            named = as_cell(kind), rank, as_cell(label), f"{probability:.6f}"
            writer.writerow([as_cell(id_), *place, *named])
