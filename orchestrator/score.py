"""`python -m orchestrator.score NAME --predictions PATH`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from orchestrator.commands import options


def score(
    name: options.Name,
    predictions: Annotated[Path, Option(metavar="PATH", help="A file or folder of predictions.")],
    data: options.Data = None,
    home: options.HomeFolder = None,
    assignments: options.Assignments = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with nothing rounded.")] = False,
) -> None:
    """Rate anyone's prediction files against a data folder's labels. It needs no features."""
    with options.exit_status():
        # Late, so that --help is instant.
        from orchestrator.commands.ratings import print_ratings, rate

        ratings = rate(name, data, home, predictions, options.parse_assignments(assignments))
        print_ratings(ratings, as_json=as_json)


if __name__ == "__main__":
    options.run_alone(score)
