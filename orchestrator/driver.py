"""A sweep from start to finish: check, search, refit, summarise."""

from orchestrator.announcements import describe_experiment, describe_result, say
from orchestrator.home import Home
from orchestrator.progress import console
from orchestrator.records import State
from orchestrator.request import Experiment, Request, resolve
from orchestrator.run import Run
from orchestrator.runtime import configure_process
from orchestrator.space import load_sweep
from orchestrator.summary import Summary, summarise
from orchestrator.tracking.destination import Destination
from orchestrator.tracking.mirror import Mirror
from trainables.files import replace_text


def run_sweep(request: Request) -> Summary:
    """Do whatever the request still lacks. Calling it again continues, or trains nothing."""
    configure_process()
    sweep = load_sweep(request.sweep)
    home = Home.at(request.home)
    run = Run(home.run(request.name or request.sweep + "-demo" * request.demo))
    destination = Destination.choose(request.tracking_uri, home)
    say("Run", str(run.folder))
    say("MLflow", str(destination))
    with console.status("Preparing the data"):
        experiment = resolve(request, sweep, home)

    with run.claim(experiment) as definition:
        describe_experiment(experiment)
        records = run.open_records()
        records.interrupt_running()
        mirror = Mirror(destination, run, definition, experiment)
        state = State.INTERRUPTED
        try:
            _train(experiment, run, request)
            summary = summarise(experiment, records.all())
            text = summary.model_dump_json(indent=2)
            if not run.summary.exists() or run.summary.read_bytes() != text.encode():
                replace_text(run.summary, text)  # Its time stamp is when the sweep ended.
            state = State.COMPLETE
        except Exception:
            state = State.FAILED
            raise
        finally:
            records.interrupt_running()
            mirror.close(state)
    describe_result(experiment, run, summary)
    mirror.say_where()
    return summary


def _train(experiment: Experiment, run: Run, request: Request) -> None:
    from orchestrator.campaign import Campaign  # Ray loads only now, with its settings in place.

    Campaign(experiment, run, request).complete()
