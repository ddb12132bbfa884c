"""What each Ray Train worker runs: pull a job, do it with the rest of its group, report back."""

import traceback
from pathlib import Path
from typing import Any

import ray
import ray.train.torch
import torch

from orchestrator.jobs import Assess, Failure, Job, Outcome, Train
from orchestrator.rendezvous import join_group
from orchestrator.store import RoundStore
from trainables.errors import DivergedError
from trainables.files import draft_folder, publish
from trainables.rounds import Assessment
from trainables.training.assessment import assess, assess_fusion
from trainables.training.loop import OnEpoch
from trainables.training.team import Team
from trainables.training.train import train_round


def serve(config: dict[str, Any]) -> None:
    actor, group, store = config["actor"], config["group"], config["store"]
    torch.set_num_threads(config["threads"])
    torch.set_flush_denormal(True)  # Tiny probabilities would slow a CPU many times over.
    # Ray also counts GPUs that this build of torch cannot use. The driver then says so.
    device = ray.train.torch.get_device() if torch.cuda.is_available() else torch.device("cpu")
    team = join_group(device)
    between_jobs = team.patient_group()  # The leader assesses alone.

    def ask(method: Any, *arguments: object) -> Any:
        return ray.get(method.remote(group, *arguments))

    ask(actor.greet, device.type)
    while (job := team.from_leader(lambda: ask(actor.next_job), between_jobs)) != "exit":
        if job == "wait":
            continue
        try:
            outcome = perform(job, store, team, lambda epoch: ask(actor.report, epoch))
        except Exception as error:
            outcome = Failure(f"{type(error).__name__}: {error}", traceback.format_exc())
            if _needs_restart(team, error):
                ask(actor.abandon, outcome)
                raise
        if team.leads:
            ask(actor.finish, outcome)


def perform(job: Job, store: RoundStore, team: Team, on_epoch: OnEpoch) -> Outcome:
    if isinstance(job, Train):
        with store.draft() as draft:
            result = train_round(job.spec, draft, team, on_epoch)
            if result and team.leads:
                store.commit(job.key, draft, result)
        return None
    return _assess(job, team) if team.leads else None


def _needs_restart(team: Team, error: Exception) -> bool:
    """Other ranks may be stuck in a collective, and a CUDA error would fail every later job."""
    if isinstance(error, DivergedError):
        return False
    return team.size > 1 or isinstance(error, torch.AcceleratorError)


def _assess(job: Assess, team: Team) -> Assessment:
    def into(folder: Path | None) -> Assessment:
        if job.chains[1:]:
            return assess_fusion(job.chains, job.weights, folder, team.device)
        return assess(job.chains[0].setup, job.chains[0].links, folder, team.device)

    if not job.folder:
        return into(None)
    with draft_folder(job.folder.parent) as draft:
        assessment = into(draft)
        publish(draft, job.folder)
    return assessment
