"""A command from start to finish: check, search, refit, summarise, and then any tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from orchestrator.ablation.choice import Choice, choose, find_tables
from orchestrator.ablation.roster import Roster
from orchestrator.commands.announcements import describe_experiment, describe_result
from orchestrator.commands.request import Experiment, Request, resolve
from orchestrator.console import console, say
from orchestrator.errors import stops_unmasked
from orchestrator.record.home import Home
from orchestrator.record.records import State
from orchestrator.record.retention import Keeper, stored_summary
from orchestrator.record.run import Run, keep_or_replace
from orchestrator.record.summary import Summary, summarise
from orchestrator.report.delivery import deliver_report
from orchestrator.space import load_sweep
from orchestrator.tracking.destination import Destination
from orchestrator.tracking.mirror import Mirror
from orchestrator.workers.runtime import configure_process

if TYPE_CHECKING:
    from orchestrator.commands.campaign import Campaign


def run_sweep(request: Request) -> Summary:
    """Do whatever the request still lacks. Calling it again continues, or trains nothing."""
    with _open(request, table_names=None) as session:
        with session.campaign() as campaign:
            summary = session.sweep(campaign)
        describe_result(session.experiment, session.run, summary)
    return summary


def rehearse_sweep(request: Request) -> None:
    """Make a sweep's checks and estimates. It claims no run, and tells MLflow nothing."""
    checked = _check(request, table_names=None)
    checked.run.check_holds(checked.experiment)
    describe_experiment(checked.experiment)

    from orchestrator.commands.dry_run import dry_run  # Ray loads now, with its settings in place.

    dry_run(request, checked.experiment, checked.run, checked.home)


def run_ablations(request: Request, table_names: Sequence[str]) -> None:
    """Make the named tables, or all. A sweep that has its trials is left exactly as it is."""
    with _open(request, table_names) as session:
        experiment, run = session.experiment, session.run
        with session.campaign() as campaign:
            if summary := session.finished_sweep():
                say("Tuned", f"settings are those in {run.summary}")
            else:
                summary = session.sweep(campaign)
                describe_result(experiment, run, summary)
            roster = Roster(session.choices, experiment, summary, run)
            campaign.complete_rows(roster)

        from orchestrator.ablation.output import deliver  # A sweep has no need of matplotlib.

        deliver(roster, experiment, summary, run, session.mirror)


@dataclass
class _Session:
    """A claimed run. Once its sweep has a summary, nothing that befalls a table changes that."""

    request: Request
    experiment: Experiment
    choices: list[Choice]
    run: Run
    mirror: Mirror
    has_summary: bool = False

    def campaign(self) -> "Campaign":
        from orchestrator.commands.campaign import (
            Campaign,  # Ray loads now, with its settings in place.
        )

        rows = [row for c in self.choices for row in c.table.rows if row.kind != "sweep"]
        num_row_chains = len(rows) * len(self.experiment.splits) * self.experiment.seeds
        return Campaign(self.experiment, self.run, self.request, num_row_chains)

    def sweep(self, campaign: "Campaign") -> Summary:
        campaign.complete_sweep()
        summary = summarise(self.experiment, self.run.open_records().all())
        keep_or_replace(self.run.summary, summary.model_dump_json(indent=2).encode())
        self.has_summary = True
        deliver_report(self.run)
        return summary

    def finished_sweep(self) -> Summary | None:
        """The stored summary, unless the request asks for more trials than it covers."""
        if not (summary := stored_summary(self.run)):
            return None
        wanted = self.experiment.trials * len(self.experiment.splits) if self.request.trials else 0
        assessed = {record.name for record in self.run.open_records().all() if record.assessment}
        is_intact = all(name in assessed for names in summary.refit_names for name in names)
        self.has_summary = is_intact and sum(summary.trials.values()) >= wanted
        return summary if self.has_summary else None


class _Checked(NamedTuple):
    experiment: Experiment
    choices: list[Choice]
    run: Run
    home: Home
    destination: Destination


def _check(request: Request, table_names: Sequence[str] | None) -> _Checked:
    """All that can be checked without Ray."""
    configure_process()
    sweep = request.given or load_sweep(request.sweep)
    tables = [] if table_names is None else find_tables(request.sweep, sweep.tables, table_names)
    home = Home.at(request.home)
    run = Run(home.run(request.run_name))
    destination = Destination.choose(request.tracking_uri, home)
    say("Run", str(run.folder))
    say("MLflow", str(destination))
    with console.status("Preparing the data"):
        experiment = resolve(request, sweep, home)
        _check_own_models(experiment)
        choices = choose(tables, sweep, experiment, home, named=bool(table_names))
    return _Checked(experiment, choices, run, home, destination)


@contextmanager
def _open(request: Request, table_names: Sequence[str] | None) -> Iterator[_Session]:
    """Check the request, claim the run, and mirror it to MLflow."""
    experiment, choices, run, _, destination = _check(request, table_names)
    with run.claim(experiment, keep_command=table_names is not None) as definition:
        describe_experiment(experiment)
        mirror = Mirror(destination, run, definition, experiment)
        session, state = _Session(request, experiment, choices, run, mirror), State.INTERRUPTED
        try:
            with stops_unmasked():
                yield session
            Keeper(run).tidy()
        except Exception:
            state = State.FAILED
            raise
        finally:
            try:
                run.settle()
            finally:
                mirror.close(State.COMPLETE if session.has_summary else state)
    mirror.say_where()


def _check_own_models(experiment: Experiment) -> None:
    for setup in experiment.samples():
        if setup.code and isinstance(setup.settings.model_source, type):
            from trainables.training.model_check import check_model  # The file has loaded torch.

            check_model(setup)
