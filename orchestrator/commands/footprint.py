"""How much disk a sweep's rounds take at their peak. `retention` says which are kept."""

from collections.abc import Iterable
from pathlib import Path

from rich.filesize import decimal

from orchestrator.commands.request import Experiment
from orchestrator.fetching.disk import free_bytes
from orchestrator.record.retention import NUM_BEST_TRIALS
from orchestrator.record.run import Run
from trainables.files import stamps
from trainables.rounds import HEAD_FILE, NETWORK_FILE, RoundSize

COPIES_IN_A_CHECKPOINT = 4  # The weights, the best ones, and the optimiser's two moments.


def peak_bytes(experiment: Experiment, size: RoundSize, groups: int, cycles: int) -> int:
    """If every chain that is kept or under way runs so many cycles."""
    settings = experiment.defaults
    num_cycle_rounds = cycles * (len(settings.annotation_modules) + 1)
    num_networks = 1 + num_cycle_rounds * (settings.trunk == "finetune")
    model = num_networks * size.network + (1 + num_cycle_rounds) * size.head
    chain = model + num_networks * size.representations
    kept = min(experiment.trials, NUM_BEST_TRIALS) + experiment.seeds
    passing = groups if experiment.trials > 1 else 0
    checkpoints = groups * COPIES_IN_A_CHECKPOINT * size.network
    return (kept * chain + model) * len(experiment.splits) + passing * chain + checkpoints


def shortage(run: Run, needed_bytes: int) -> str | None:
    """What to tell the user, if the run's rounds cannot grow to that size."""
    room = free_bytes(run.folder) + _bytes_of(run.store.folder.glob("*/*"))
    if needed_bytes <= room:
        return None
    return (
        f"the rounds need about {decimal(needed_bytes)}, and {run.folder} has room for "
        f"{decimal(room)}. Free some space, or use another --home, fewer --seeds or fewer cycles."
    )


def size_of(base_round: Path) -> RoundSize:
    return RoundSize(
        network=_bytes_of([base_round / NETWORK_FILE]),
        representations=_bytes_of(base_round.glob("*.arrow")),
        head=_bytes_of([base_round / HEAD_FILE]),
    )


def _bytes_of(files: Iterable[Path]) -> int:
    return sum(size for size, *_ in stamps(files).values())
