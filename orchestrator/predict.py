"""`python -m orchestrator.predict RUN|MODEL_URI --data DIR --out PATH`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from orchestrator.commands import options
from trainables.errors import InputError


def predict(
    model: Annotated[
        str,
        Argument(metavar="RUN|MODEL_URI", help="A run, a model's folder or models:/NAME/VERSION."),
    ],
    data: Annotated[Path, Option(metavar="DIR", help="New features or videos, or one such file.")],
    out: Annotated[Path, Option(metavar="PATH", help="A .csv file, or a folder for one.")],
    listing: Annotated[
        Path | None,
        Option("--list", metavar="CSV", help="A row for each question. Default: each whole file."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Such as top, rate, ahead_s or ahead_frames."),
    ] = None,
    split: Annotated[
        int | None, Option(help="Which of a run's models. Default: its first.")
    ] = None,
    home: options.HomeFolder = None,
    tracking_uri: options.TrackingUri = None,
) -> None:
    """Give class names and probabilities for new, unlabelled data. It needs no Ray."""
    with options.exit_status():
        from orchestrator.model.source import found_model  # Late, so that --help is instant.
        from orchestrator.record.home import expanded

        asked = options.parse_assignments(assignments)
        data, listing = expanded(data), listing and expanded(listing)
        for option, path in {"--data": data, "--list": listing}.items():
            if path and not path.exists():
                raise InputError(f"{path} does not exist. Correct {option}.")
        with found_model(model, split, home, tracking_uri) as folder:
            # Now torch is worth loading.
            from orchestrator.model.predictions import write_predictions

            write_predictions(folder, data, listing, asked, out)


if __name__ == "__main__":
    options.run_alone(predict)
