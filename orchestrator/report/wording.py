"""Numbers and names as the report words them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from orchestrator.record.intervals import Figure

_METRICS = {
    "moc": "mean over classes (MoC)",
    "top1": "top-1 accuracy",
    "top1_action": "top-1 action accuracy",
    "top5_action": "top-5 action accuracy",
    "recall5_overall_action": "mean top-5 action recall",
}
_SYMBOLS = {"lambda_s": "λs", "lambda_p": "λp", "lambda_c": "λc"}


def metric(name: str) -> str:
    return _METRICS.get(name, name)


def symbol(setting: str) -> str:
    return _SYMBOLS.get(setting, setting)


def words(name: str) -> str:
    return name.replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def on_splits(splits: list[int]) -> str:
    return f"on split{'s' * (len(splits) > 1)} {listed(splits)}"


def number(value: float | str | None) -> str:
    """A searched choice may be no number at all."""
    if value is None or isinstance(value, str | bool):
        return "auto" if value is None else str(value)
    return f"{value:.3g}" if value % 1 and abs(value) < 100 else f"{value:.0f}"


def signed(value: float) -> str:
    """With a true minus sign, and none before zero."""
    return f"{value:+z.2f}".replace("-", "\N{MINUS SIGN}")


def interval(figure: Figure, *, of_gain: bool = False) -> str:
    """Empty if there is none. That of a score stays within what a percentage can be."""
    if not figure.interval:
        return ""
    low, high = figure.interval
    if of_gain:
        return f"{signed(low)} to {signed(high)}"
    return f"{max(low, 0):.2f} to {min(high, 100):.2f}"


def time_unit(seconds: float) -> tuple[str, int]:
    return ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)


def duration(seconds: float) -> str:
    unit, size = time_unit(seconds)
    amount = f"{seconds / size:.2g}" if 0.01 <= seconds / size < 10 else f"{seconds / size:,.0f}"
    return f"{amount}\N{NO-BREAK SPACE}{unit}"


def moment(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%d %H:%M UTC")
