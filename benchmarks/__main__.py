"""`python -m benchmarks [ROW...] --data BREAKFAST`. It needs Linux, and an idle machine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchmarks import against_rivals, alone, results, scaling
from benchmarks.bench import SMOKE, Bench, Size
from benchmarks.runs import Runner
from orchestrator.commands.options import exit_status, run_alone
from trainables.errors import InputError, unknown

ROWS = {
    "start": alone.start,
    "overhead": against_rivals.overhead,
    "sweep": against_rivals.sweep,
    "race": against_rivals.race,
    "busy": alone.busy,
    "step": alone.step,
    "scaling": scaling.scaling,
}


def main(
    rows: Annotated[list[str] | None, Argument(help=f"Default: {', '.join(ROWS)}.")] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="Breakfast's folder.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="For results and runs.")] = Path("build/bench"),
    again: Annotated[bool, Option("--again", help="Measure finished rows again.")] = False,
    smoke: Annotated[bool, Option("--smoke", help="Try the harness on tiny workloads.")] = False,
) -> None:
    """Time cyclesweep and its alternatives, one after the other. The same command continues."""
    folder = out.resolve() / ("smoke" if smoke else "full")
    bench = Bench(Runner(folder / "runs"), SMOKE if smoke else Size(), data)
    file, names = folder / "results.json", rows or list(ROWS)
    finished = results.read(file)
    with exit_status():
        for name in names:
            if name not in ROWS:
                raise InputError(unknown("row", name, ROWS))
        for name in names:
            if again or name not in finished:
                finished[name] = results.Row(lines=list(ROWS[name](bench)), smoke=smoke)
                results.write(file, finished)
    print(results.table({name: finished[name] for name in names}))


if __name__ == "__main__":
    run_alone(main)
