"""`python -m orchestrator.prepare NAME`"""

from orchestrator import options


def prepare(
    name: options.Name,
    data: options.Data = None,
    home: options.HomeFolder = None,
    assignments: options.Assignments = None,
) -> None:
    """Check a data folder and convert it to Arrow. A sweep does this itself on first use."""
    with options.exit_status():
        from orchestrator.announcements import describe_data  # Late, so that --help is instant.
        from orchestrator.home import Home
        from orchestrator.request import Request, resolve
        from orchestrator.runtime import configure_process
        from orchestrator.space import load_sweep

        configure_process()
        request = Request(name, data, fixed=options.parse_assignments(assignments))
        describe_data(resolve(request, load_sweep(name), Home.at(home)).data)


if __name__ == "__main__":
    app = options.new_app()
    app.command()(prepare)
    app()
