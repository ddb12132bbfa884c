"""The rows that compare us with a rival. Each searches Breakfast's first split, from the defaults.

Every clock starts with the process, on data that is already prepared.
"""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from benchmarks.bench import Bench, Line
from benchmarks.measures import reached_at
from benchmarks.runs import Contest
from orchestrator.record.records import ranked

ENDLESS_TRIALS = 10_000


def race(bench: Bench) -> Iterator[Line]:
    """Until a complete trial has the best validation score that plain Optuna ever finds.

    Optuna's time is when it first had that score, not how long it ran. A miss counts as 0x.
    """
    speeds = []
    for seed in range(1, bench.size.search_seeds + 1):
        speed, line = _race(bench, seed)
        speeds.append(speed)
        yield line
    result = f"{median(speeds):.2f}x, with {speeds.count(0)} of {len(speeds)} not reached"
    yield Line("Time to Optuna's best, median", "", "", result, "2x as fast", median(speeds) >= 2)


def _race(bench: Bench, seed: int) -> tuple[float, Line]:
    cap_s = bench.size.cap_s
    request = replace(bench.breakfast(ENDLESS_TRIALS, split=1), search_seed=seed)
    contest = Contest(request, bench.size.rival_s)
    theirs = bench.runner.rival("plain_optuna", contest)
    goal = ranked(theirs.trials)[0].score
    assert goal is not None
    ours = bench.runner.ours_until(
        replace(contest, seconds=cap_s), lambda chains: reached_at(chains, goal) < float("inf")
    )
    our_s, their_s = (reached_at(side.trials, goal) - side.began_at for side in (ours, theirs))
    measure = f"Time to {goal:.2f}, search seed {seed}"
    other = f"Optuna: {their_s:.0f} s of {theirs.seconds:.0f} s ({len(theirs.trials)} trials)"
    if our_s > cap_s:
        best = max((trial.score or 0 for trial in ranked(ours.trials)), default=0)
        return 0, Line(measure, f"{best:.2f} after {cap_s:.0f} s", other, "not reached")
    own = f"{our_s:.0f} s ({len(ours.trials)} trials)"
    return their_s / our_s, Line(measure, own, other, f"{their_s / our_s:.2f}x")
