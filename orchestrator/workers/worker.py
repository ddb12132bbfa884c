"""What each Ray Train worker runs: pull a job, do it with the rest of its group, report back."""

from pathlib import Path
from typing import Any

import ray
import torch

from orchestrator.chains.jobs import Assess, Failure, Job, Outcome, Train
from orchestrator.model.files import save_model
from orchestrator.record.store import RoundStore
from orchestrator.workers.group import Posting
from orchestrator.workers.rendezvous import join_group
from orchestrator.workers.shared_home import check_data
from orchestrator.workers.supervision import RestartError
from trainables.errors import DivergedError, InputError
from trainables.files import draft_folder, publish
from trainables.rounds import Assessment
from trainables.training.assessment import assess, assess_fusion
from trainables.training.loop import OnEpoch
from trainables.training.team import Team
from trainables.training.train import train_round
from trainables.training.watchdog import watched

COLLECTIVE_GRACE_S = 300  # The watchdog comes first, as it says where the work stood.


def serve(posting: Posting) -> None:
    node = ray.util.get_node_ip_address()
    try:
        posting.probe.check(node)
    except InputError as error:
        raise RestartError(Failure(str(error), fatal=error)) from None
    torch.set_num_threads(posting.layout.threads)
    torch.set_flush_denormal(True)  # Tiny probabilities would slow a CPU many times over.
    team = join_group(_device(), posting.hang_timeout_s + COLLECTIVE_GRACE_S)
    between_jobs, actor = team.patient_group(), posting.actor  # The leader assesses alone.

    def ask(method: Any, *arguments: object) -> Any:
        return ray.get(method.remote(posting.group, *arguments))

    def next_job() -> Any:
        return team.from_leader(lambda: ask(actor.next_job, team.device.type), between_jobs)

    with posting.stacks_file(team.rank).open("w") as stacks:
        for job in iter(next_job, "exit"):
            if job == "wait":
                continue
            try:
                with watched(posting.hang_timeout_s, stacks):
                    for setup in job.setups:
                        check_data(setup.data, node)
                    outcome = perform(job, posting.store, team, lambda e: ask(actor.report, e))
            except Exception as error:
                outcome = Failure.of(error)
                if _needs_restart(team, error):
                    raise RestartError(outcome) from None
            if team.leads:
                ask(actor.finish, outcome)


def perform(job: Job, store: RoundStore, team: Team, on_epoch: OnEpoch) -> Outcome:
    for link in job.inputs if team.leads else ():
        store.check(link)
    if isinstance(job, Train):
        with store.draft(job.key) as draft:
            result = train_round(job.spec, draft, team, on_epoch, store.checkpoints(job.key))
            if result and team.leads:
                store.commit(job.key, draft, result)
        return None
    return _assess(job, team) if team.leads else None


def _device() -> torch.device:
    """Ray also counts GPUs that this build of torch cannot use. The driver then says so."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    from ray.train.torch import get_device  # It takes a second to import.

    device: torch.device = get_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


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
        if job.model:
            save_model(job.chains[0], job.model)
        publish(draft, job.folder)
    return assessment
