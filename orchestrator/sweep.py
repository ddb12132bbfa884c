"""`python -m orchestrator.sweep NAME`"""

from typing import Annotated

from typer import Option

from orchestrator import options


def sweep(
    name: options.Name,
    data: options.Data = None,
    demo: options.Demo = False,
    home: options.HomeFolder = None,
    run: options.RunName = None,
    trials: Annotated[int | None, Option(min=1, help="Trials for each split, in total.")] = None,
    time_budget: Annotated[
        str | None, Option(metavar="2h", help="Start no trial that would overrun this.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Refits of the winner.")] = 3,
    assignments: options.Assignments = None,
    parallel: options.Parallel = None,
    workers: options.Workers = 1,
    gpus_per_worker: options.GpusPerWorker = None,
    wait_for_workers: options.WaitForWorkers = "15m",
    hang_timeout: options.HangTimeout = "30m",
    preset: options.Preset = None,
    tracking_uri: options.TrackingUri = None,
) -> None:
    """Search loss weights, cycles and training settings, then refit and score the winner."""
    with options.exit_status():
        from orchestrator.driver import run_sweep  # Loaded late, so that --help is instant.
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
            time_budget_s=None if time_budget is None else options.parse_duration(time_budget),
            seeds=seeds,
            fixed=options.parse_assignments(assignments),
            paper=preset == "paper",
            resources=Resources(parallel, workers, gpus_per_worker, *patience_s),
            tracking_uri=tracking_uri,
        )
        run_sweep(request)


if __name__ == "__main__":
    app = options.new_app()
    app.command()(sweep)
    app()
