"""The rows that compare us with a rival. Each searches Breakfast's first split, from the defaults.

Every clock starts with the process, on data that is already prepared.
"""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from benchmarks.bench import Bench, Line
from benchmarks.measures import cost_per_round_s, cost_per_trial_s, reached_at, usual_saving_s
from benchmarks.runs import Contest
from orchestrator.record.intervals import Figure, Finding
from orchestrator.record.records import ranked

ENDLESS_TRIALS = 10_000


def overhead(bench: Bench) -> Iterator[Line]:
    """Pauses between and inside trials that run one at a time. They include building the model."""
    request = bench.breakfast(bench.size.serial_trials, groups=1, split=1)
    sides = bench.runner.rival("ray_recipe", Contest(request)), bench.runner.ours(request)
    saving_s = usual_saving_s(sides[0].chains)  # The rival's, which has no orchestration in it.
    theirs, ours = (cost_per_trial_s(side.trials, saving_s) for side in sides)
    times = f"{ours:.3f} s", f"Ray's recipe: {theirs:.1f} s", f"{theirs / ours:.0f}x less"
    yield Line("Orchestration for each trial", *times, "100x less", theirs >= 100 * ours)
    theirs, ours = (cost_per_round_s(side.trials, saving_s) for side in sides)
    times = f"{ours:.3f} s", f"Ray's recipe: {theirs:.3f} s", f"{ours / theirs:.2f}x as long"
    yield Line("Orchestration for each round", *times, "0.1 s", ours <= 0.1)


def sweep(bench: Bench) -> Iterator[Line]:
    """The whole command, refits included. Results are the refits' test scores, paired by seed."""
    request = bench.breakfast(bench.size.sweep_trials, split=1)
    theirs, ours = bench.runner.rival("ray_recipe", Contest(request)), bench.runner.ours(request)
    speed = theirs.seconds / ours.seconds
    times = f"{ours.seconds:.0f} s", f"Ray's recipe: {theirs.seconds:.0f} s", f"{speed:.2f}x"
    yield Line(f"A sweep of {request.trials} trials", *times, "3x as fast", speed >= 3)

    own, other = (Figure(tuple(side.summary.refits["test"].by_seed)) for side in (ours, theirs))
    gain = own - other
    met = True if gain.mean >= 0 else None if gain.finding == Finding.UNCLEAR else False
    scores = f"{own.mean:.2f}", f"Ray's recipe: {other.mean:.2f}", gain.text(signed=True)
    yield Line("Its test score", *scores, "no worse", met)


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
