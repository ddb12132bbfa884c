"""Finding the model that a user means: a run's, a folder, or one in MLflow."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from orchestrator.console import say
from orchestrator.record.home import Home, expanded, find_run
from orchestrator.record.run import Run
from orchestrator.tracking.destination import Destination, configure_mlflow
from orchestrator.tracking.problems import explain
from orchestrator.workers.runtime import configure_process
from trainables.errors import InputError, unknown
from trainables.inference.card import CARD_FILE


@contextmanager
def found_model(
    text: str, split: int | None, home: Path | None, tracking_uri: str | None
) -> Iterator[Path]:
    configure_process()
    is_uri = re.match("(models|runs):/", text)
    if not is_uri and not _is_model(folder := expanded(Path(text)).absolute()):
        yield _of_run(Run(find_run(text, home)), split)
        return
    if split is not None:
        raise InputError(f"{text} is one model, and --split chooses among a run's. Leave it out.")
    say("Model", text)
    if not is_uri:
        yield folder
        return
    with TemporaryDirectory(prefix="cyclesweep-") as scratch:
        yield _downloaded(text, Destination.choose(tracking_uri, Home.at(home)), scratch)


def _is_model(folder: Path) -> bool:
    return any((folder / name).exists() for name in (CARD_FILE, "MLmodel"))


def _of_run(run: Run, split: int | None) -> Path:
    if not (definition := run.definition()):
        raise InputError(f"{run.folder} is neither a run nor a model. Give the folder of one.")
    splits = sorted({record.split for record in run.open_records().all()})
    if split is not None and splits and split not in splits:
        raise InputError(unknown("split", str(split), list(map(str, splits))))
    if not splits or not (folder := run.model(splits[0] if split is None else split)).is_dir():
        raise InputError(
            f"The run {run.name!r} has no model yet. Let it finish: {definition.command}"
        )
    say("Model", f"{folder}{' (trained on SYNTHETIC data)' * definition.synthetic}")
    return folder


def _downloaded(uri: str, destination: Destination, scratch: str) -> Path:
    remedy = "Check the URI that the sweep printed, and --tracking-uri or --home."
    if destination.file and not destination.file.is_file():  # MLflow would create it.
        raise InputError(f"There is no MLflow store at {destination}. {remedy}")
    configure_mlflow()
    import mlflow

    try:
        mlflow.set_tracking_uri(destination.uri)  # `models:/` is always looked up in this one.
        folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=scratch))
    except Exception as error:  # Servers, databases and buckets each have errors of their own.
        cause = explain(error, destination, uri)
        raise InputError(f"Cannot get {uri} from {destination}: {cause} {remedy}") from None
    if not (folder / CARD_FILE).exists():
        raise InputError(f"{uri} is not a model that cyclesweep saved. {remedy}")
    return folder
