"""The options that `sweep` and `ablate` share, and the request that they make."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from orchestrator.commands import options

if TYPE_CHECKING:
    from orchestrator.commands.request import Request


def takes_request(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command of `command(request, ...)`, with the shared options and then its own."""
    shared = inspect.signature(_request).parameters
    _, *own = inspect.signature(command).parameters.values()

    def with_options(**values: Any) -> None:
        with options.exit_status():
            command(_request(**{name: values.pop(name) for name in shared}), **values)

    signature = inspect.Signature([*shared.values(), *own])
    with_options.__signature__ = signature  # type: ignore[attr-defined]
    with_options.__name__, with_options.__doc__ = command.__name__, command.__doc__
    return with_options


def _request(
    name: options.Name,
    data: options.Data = None,
    demo: Annotated[bool, Option("--demo", help="Use a small synthetic dataset.")] = False,
    home: options.HomeFolder = None,
    run: Annotated[
        str | None, Option("--name", metavar="RUN", help="The run to start or continue.")
    ] = None,
    trials: Annotated[int | None, Option(min=1, help="Trials for each split, in total.")] = None,
    seeds: Annotated[int, Option(min=1, help="Refits of the winner, and of a table's rows.")] = 3,
    search_seed: Annotated[int, Option(min=0, help="Another one proposes other settings.")] = 0,
    assignments: options.Assignments = None,
    parallel: Annotated[
        int | None, Option(min=1, max=256, help="Worker groups. Default: as many as fit.")
    ] = None,
    workers: Annotated[int, Option(min=1, help="Data-parallel workers in each group.")] = 1,
    gpus_per_worker: Annotated[
        float | None, Option(help="0, a fraction or 1. Default: 1 if there are GPUs.")
    ] = None,
    wait_for_workers: Annotated[
        str, Option(metavar="15m", help="Stop if the cluster has no room for this long.")
    ] = "15m",
    hang_timeout: Annotated[
        str, Option(metavar="30m", help="Restart a worker that takes this long for a batch.")
    ] = "30m",
    preset: Annotated[
        Literal["paper"] | None, Option(help="Train the paper's model, with no search.")
    ] = None,
    tracking_uri: options.TrackingUri = None,
) -> "Request":
    from orchestrator.commands.request import Request
    from orchestrator.workers.layout import Resources  # Loaded late, so that --help is instant.

    patience_s = map(options.parse_duration, (wait_for_workers, hang_timeout))
    return Request(
        sweep=name,
        data=data,
        demo=demo,
        home=home,
        name=run,
        trials=trials,
        seeds=seeds,
        search_seed=search_seed,
        fixed=options.parse_assignments(assignments),
        paper=preset == "paper",
        resources=Resources(parallel, workers, gpus_per_worker, *patience_s),
        tracking_uri=tracking_uri,
    )
