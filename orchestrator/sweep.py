"""`python -m orchestrator.sweep NAME`"""

from typing import Annotated, Literal

from typer import Option

from orchestrator import options


def sweep(
    name: options.Name,
    data: options.Data = None,
    demo: Annotated[bool, Option("--demo", help="Use a small synthetic dataset.")] = False,
    home: options.HomeFolder = None,
    run: Annotated[
        str | None, Option("--name", metavar="RUN", help="The run to start or continue.")
    ] = None,
    trials: Annotated[int | None, Option(min=1, help="Trials for each split, in total.")] = None,
    time_budget: Annotated[
        str | None, Option(metavar="2h", help="Start no trial that would overrun this.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Refits of the winner.")] = 3,
    assignments: options.Assignments = None,
    parallel: Annotated[
        int | None, Option(min=1, max=256, help="Worker groups. Default: as many as fit.")
    ] = None,
    workers: Annotated[int, Option(min=1, help="Data-parallel workers in each group.")] = 1,
    gpus_per_worker: Annotated[
        float | None, Option(help="0, a fraction or 1. Default: 1 if there are GPUs.")
    ] = None,
    preset: Annotated[
        Literal["paper"] | None, Option(help="Train the paper's model, with no search.")
    ] = None,
    tracking_uri: Annotated[
        str | None, Option(metavar="URI", help="Default: $MLFLOW_TRACKING_URI, HOME/mlflow.db.")
    ] = None,
) -> None:
    """Search loss weights, cycles and training settings, then refit and score the winner."""
    with options.exit_status():
        from orchestrator.driver import run_sweep  # Loaded late, so that --help is instant.
        from orchestrator.layout import Resources
        from orchestrator.request import Request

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
            resources=Resources(parallel, workers, gpus_per_worker),
            tracking_uri=tracking_uri,
        )
        run_sweep(request)


if __name__ == "__main__":
    app = options.new_app()
    app.command()(sweep)
    app()
