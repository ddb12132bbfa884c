"""`--dry-run`: take real steps on one worker, and say what the sweep would cost and reuse."""

import math
import time
from contextlib import nullcontext
from datetime import timedelta

import ray
from rich.filesize import decimal

from orchestrator.commands.footprint import peak_bytes, shortage
from orchestrator.commands.request import Experiment, Request
from orchestrator.console import say
from orchestrator.errors import SweepError
from orchestrator.fetching.disk import free_bytes
from orchestrator.record.home import Home
from orchestrator.record.records import ChainRecord
from orchestrator.record.run import Run
from orchestrator.search.estimate import CLOSING_S, REFIT_GROWTH
from orchestrator.search.refit import pending_refits
from orchestrator.workers.layout import Layout
from orchestrator.workers.pool import fitting_layout, no_room
from orchestrator.workers.runtime import cluster_address, connect
from orchestrator.workers.shared_home import Probe
from trainables.errors import InputError
from trainables.files import draft_folder
from trainables.rounds import Rehearsal, Setup

SHARE_OF_EPOCHS = 0.6  # Halving leaves a trial a half of them, and more while trials are few.
SHARE_WITH_CYCLES = 0.25
STARTS_IN_A_GROUP = 3  # Ray Train's helpers start before a group's worker does.


def dry_run(request: Request, experiment: Experiment, run: Run, home: Home) -> None:
    records = run.open_records().all()
    ended = [r for r in records if r.is_trial and r.state.is_final]
    num_trials = sum(
        max(0, experiment.trials - sum(trial.split == split for trial in ended))
        for split in experiment.splits
    )
    num_refits = len(pending_refits(experiment, run, records))
    if num_trials:  # A new winner has to be refitted, and then the defaults too.
        of_winners = experiment.seeds * len(experiment.splits)
        num_refits = of_winners + (num_refits if ended else of_winners * (experiment.trials > 1))
    say("Reused", _reused(run, records, len(ended)))
    say("To train", f"{num_trials} trial(s) and up to {num_refits} refit(s)")

    say("Ray", cluster_address() or "embedded, on this machine alone")
    connecting_at = time.time()
    with connect(), draft_folder(home.prepared) as shared:
        layout = fitting_layout(request.resources, max(num_trials, num_refits, 1))
        say("Workers", str(layout))
        asked_at = time.time()
        found = _on_a_worker(experiment.samples()[0], layout, Probe(shared), request)
        starting_s = asked_at - connecting_at + STARTS_IN_A_GROUP * (time.time() - asked_at)
    say("Step", f"works, in {found.step_s:.3g} s on a {found.device.upper()}")

    groups = max(1, min(layout.groups, layout.room))
    likely_s, most_s = (
        starting_s + CLOSING_S + seconds
        for seconds in training_s(experiment, found, num_trials, num_refits, groups)
    )
    say("Time", f"about {_clock(likely_s)}; {_clock(most_s)} with no pruning and every cycle")
    if request.time_budget_s and request.time_budget_s < likely_s:
        say("", "--time-budget is shorter, so it would leave out trials")
    likely, most = (
        peak_bytes(experiment, found.size, groups, cycles)
        for cycles in (experiment.likely_cycles, experiment.most_cycles)
    )
    free = decimal(free_bytes(run.folder))
    say("Disk", f"about {decimal(likely)}; {decimal(most)} with every cycle; {free} free")
    if lack := shortage(run, likely):
        raise InputError(f"The disk is too small: {lack}")
    say("Dry run", "found no fault. It has left nothing but the prepared data.")


def training_s(
    experiment: Experiment, found: Rehearsal, num_trials: int, num_refits: int, groups: int
) -> tuple[float, float]:
    """The likely time and the longest, if every trial is as fast as the default settings."""
    settings = experiment.defaults
    pretraining = settings.pretraining()
    epochs = settings.base_epochs + (pretraining[0].epochs if pretraining else 0)
    base_s = epochs * found.epoch_s + found.start_and_save_s
    round_s = settings.cycle_epochs * found.cycle_epoch_s
    round_s += found.start_and_save_s if settings.trunk == "finetune" else found.cycle_epoch_s
    cycle_s = (len(settings.annotation_modules) + 1) * round_s

    def total_s(first_s: float, other_s: float, refit_s: float) -> float:
        num_first = min(num_trials, len(experiment.splits))
        trials_s = (num_first * first_s + (num_trials - num_first) * other_s) / groups
        refits_s = math.ceil(num_refits / groups) * (refit_s + found.assessment_s)
        return max(trials_s, first_s * bool(num_trials)) + refits_s

    cycles_s = experiment.likely_cycles * cycle_s
    other_s = SHARE_OF_EPOCHS * base_s + SHARE_WITH_CYCLES * cycles_s
    longest_s = base_s + experiment.most_cycles * cycle_s
    return (
        total_s(base_s + cycles_s, other_s, base_s + cycles_s / 2),
        total_s(longest_s, longest_s, REFIT_GROWTH * longest_s),
    )


def _reused(run: Run, records: list[ChainRecord], num_ended: int) -> str:
    if not records:
        return "the prepared data alone, as the run is new"
    keys = {round_.key for record in records for round_ in record.rounds}
    num_stored = sum((run.store.folder / key).is_dir() for key in keys)
    num_begun = sum(run.store.checkpoints(key).is_dir() for key in keys)
    return (
        f"the prepared data, {num_ended} finished trial(s), {num_stored} stored round(s) "
        f"and {num_begun} checkpoint(s)"
    )


def _on_a_worker(setup: Setup, layout: Layout, probe: Probe, request: Request) -> Rehearsal:
    resources = {"num_cpus": layout.cpus_per_worker, "num_gpus": layout.gpus_per_worker}
    task = ray.remote(_rehearse).options(max_retries=0, **resources).remote(setup, layout, probe)
    patience_s = None if layout.room else request.resources.wait_for_workers_s
    try:
        found: Rehearsal = ray.get(task, timeout=patience_s)
    except ray.exceptions.GetTimeoutError:
        raise no_room(layout) from None
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", error), InputError):
            raise cause from None
        raise SweepError(f"The training step failed: {type(cause).__name__}: {cause}") from None
    return found


def _rehearse(setup: Setup, layout: Layout, probe: Probe) -> Rehearsal:
    import torch  # Only the worker needs it.

    from trainables.training.rehearsal import rehearse

    probe.check(ray.util.get_node_ip_address())
    torch.set_num_threads(layout.threads)
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() and layout.gpus_per_worker else "cpu")
    with setup.code.blamed() if setup.code else nullcontext():
        return rehearse(setup, layout.workers, device)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
