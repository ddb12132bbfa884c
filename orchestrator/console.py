"""Printing. Nothing that is printed counts as markup."""

from rich.console import Console

PLAIN_INTERVAL_S = 15
"""How often progress is printed where it cannot be redrawn, as in a job's log."""

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(label: str, text: str) -> None:
    console.print(f"{label:<12} {text}")
