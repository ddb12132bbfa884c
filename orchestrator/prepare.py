"""`python -m orchestrator.prepare NAME`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from orchestrator.commands import options
from trainables.errors import InputError


def prepare(
    name: options.Name,
    data: options.Data = None,
    home: options.HomeFolder = None,
    assignments: options.Assignments = None,
    download: Annotated[
        bool, Option("--download", help="First fetch the public files that the folder lacks.")
    ] = False,
    videos: Annotated[
        Path | None,
        Option(metavar="DIR", help="First make the folder from these. --set backbone, rate, size."),
    ] = None,
    annotations: Annotated[
        Path | None,
        Option(metavar="CSV", help="Their labels: video, start, end, label[, person, split]."),
    ] = None,
) -> None:
    """Check a data folder and convert it to Arrow. A sweep does this itself on first use."""
    with options.exit_status():
        if bool(videos) != bool(annotations):
            raise InputError("--videos and --annotations need each other. Give both.")
        if videos and download:
            raise InputError("--download and --videos each fill the data folder. Give one.")
        # Late, so that --help is instant.
        from orchestrator.commands.announcements import describe_data
        from orchestrator.commands.own_videos import import_videos
        from orchestrator.commands.request import Request, resolve
        from orchestrator.fetching.download import download as download_into
        from orchestrator.record.home import Home
        from orchestrator.space import load_sweep, sweep_name
        from orchestrator.workers.runtime import configure_process

        configure_process()
        fixed = options.parse_assignments(assignments)
        sweep, at_home = load_sweep(name), Home.at(home)
        data = sweep.folder(data)
        folder = at_home.data(sweep_name(name), data)
        if download:
            wanted = sweep.dataset.downloads(folder, sweep.defaults.updated(fixed))
            download_into(wanted, folder, cache=at_home.path / "downloads")
        if videos and annotations:
            fixed = import_videos(sweep, videos, annotations, data or folder, at_home, fixed)
        describe_data(resolve(Request(name, data, fixed=fixed), sweep, at_home).data)


if __name__ == "__main__":
    options.run_alone(prepare)
