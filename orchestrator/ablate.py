"""`python -m orchestrator.ablate NAME [TABLE...]`"""

from typing import Annotated

from typer import Argument, Option

from orchestrator import options


def ablate(
    name: options.Name,
    tables: Annotated[
        list[str] | None,
        Argument(metavar="[TABLE]...", help="Names, or the paper's numbers. Default: all tables."),
    ] = None,
    data: options.Data = None,
    demo: options.Demo = False,
    home: options.HomeFolder = None,
    run: options.RunName = None,
    trials: Annotated[
        int | None, Option(min=1, help="Trials for each split, if the sweep has fewer so far.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Refits of each row.")] = 3,
    assignments: options.Assignments = None,
    parallel: options.Parallel = None,
    workers: options.Workers = 1,
    gpus_per_worker: options.GpusPerWorker = None,
    wait_for_workers: options.WaitForWorkers = "15m",
    hang_timeout: options.HangTimeout = "30m",
    preset: options.Preset = None,
    tracking_uri: options.TrackingUri = None,
) -> None:
    """Vary a sweep's tuned settings, and write tables and plots. It sweeps first if it must."""
    with options.exit_status():
        from orchestrator.driver import run_ablations  # Loaded late, so that --help is instant.
        from orchestrator.layout import Resources
        from orchestrator.request import Request

        patience_s = map(options.parse_duration, (wait_for_workers, hang_timeout))
        request = Request(
            sweep=name,
            data=data,
            demo=demo,
            home=home,
            name=run,
            trials=trials,
            seeds=seeds,
            fixed=options.parse_assignments(assignments),
            paper=preset == "paper",
            resources=Resources(parallel, workers, gpus_per_worker, *patience_s),
            tracking_uri=tracking_uri,
        )
        run_ablations(request, tables or [])


if __name__ == "__main__":
    app = options.new_app()
    app.command()(ablate)
    app()
