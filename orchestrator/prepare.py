"""`python -m orchestrator.prepare NAME`"""

from typing import Annotated

from typer import Option

from orchestrator import options


def prepare(
    name: options.Name,
    data: options.Data = None,
    home: options.HomeFolder = None,
    assignments: options.Assignments = None,
    download: Annotated[
        bool, Option("--download", help="First fetch the public files that the folder lacks.")
    ] = False,
) -> None:
    """Check a data folder and convert it to Arrow. A sweep does this itself on first use."""
    with options.exit_status():
        from orchestrator.announcements import describe_data  # Late, so that --help is instant.
        from orchestrator.download import download as download_into
        from orchestrator.home import Home
        from orchestrator.request import Request, resolve
        from orchestrator.runtime import configure_process
        from orchestrator.space import load_sweep

        configure_process()
        request = Request(name, data, fixed=options.parse_assignments(assignments))
        sweep, at_home = load_sweep(name), Home.at(home)
        if download:
            folder, settings = at_home.data(name, data), sweep.defaults.updated(request.fixed)
            wanted = sweep.dataset.downloads(folder, settings)
            download_into(wanted, folder, cache=at_home.path / "downloads")
        describe_data(resolve(request, sweep, at_home).data)


if __name__ == "__main__":
    app = options.new_app()
    app.command()(prepare)
    app()
