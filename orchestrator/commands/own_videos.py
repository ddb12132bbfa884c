"""`prepare --videos`: making a sweep's data folder from videos and a spreadsheet, on Ray."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from orchestrator.console import say
from orchestrator.record.home import Home, expanded, lasting_path
from orchestrator.space import Sweep
from orchestrator.workers.runtime import connect
from orchestrator.workers.workshop import make_on_ray
from trainables.data.prepared import OwnVideos
from trainables.data.workshop import Part, Workshop
from trainables.errors import InputError, unknown
from trainables.settings.extraction import Extraction


def import_videos(
    sweep: Sweep[Any],
    videos: Path,
    spreadsheet: Path,
    folder: Path,
    home: Home,
    fixed: Mapping[str, str],
) -> dict[str, str]:
    """Returns those of the `fixed` settings that are the sweep's, and not the extraction's."""
    known = [*Extraction.model_fields, *type(sweep.defaults).model_fields]
    if strangers := [name for name in fixed if name not in known]:
        raise InputError(unknown("setting", strangers[0], known))
    others = {name: value for name, value in fixed.items() if name not in Extraction.model_fields}
    sweep.defaults.updated(others)  # A wrong value is refused before the long work.
    extraction = Extraction().updated({name: fixed[name] for name in fixed if name not in others})
    if not (spreadsheet := expanded(spreadsheet).resolve()).is_file():
        raise InputError(f"{spreadsheet} is not a file. Correct --annotations.")
    own, folder = (
        OwnVideos(expanded(videos).resolve(), spreadsheet, extraction),
        lasting_path(folder),
    )

    with ExitStack() as stack:

        def hands(title: str, parts: Mapping[Path, Part]) -> None:
            stack.enter_context(connect())  # One Ray for all stages, and none if nothing is to do.
            make_on_ray(title, parts)

        notes = sweep.dataset.from_videos(own, folder, Workshop(home.prepared / "parts", hands))
    say("Written", str(folder))
    for note in notes:
        say("", note)
    return others
