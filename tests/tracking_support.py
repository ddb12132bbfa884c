"""A sweep whose record the test writes, and a check that MLflow shows exactly that record."""

from collections import Counter
from types import SimpleNamespace

from mlflow import MlflowClient

from orchestrator.chains.cycle_rule import BASE
from orchestrator.record.home import Home
from orchestrator.record.records import ChainRecord, RoundRecord, State
from orchestrator.record.run import Definition, Run, keep_or_replace
from orchestrator.record.summary import Summary
from orchestrator.tracking.destination import Destination
from orchestrator.tracking.mirror import Mirror
from trainables.rounds import Epoch, Step

STATUS = {"complete": "FINISHED", "pruned": "KILLED", "interrupted": "KILLED", "failed": "FAILED"}
CYCLE = Step(1, "effect")


def round_of(losses, step=BASE, state=State.RUNNING, names=("loss/total",)):
    round_ = RoundRecord(step=step, key=f"key of {step}")
    round_.epochs = [
        Epoch(
            number=number,
            ended_at=round_.started_at,
            seconds=1,
            score=None,
            metrics=dict.fromkeys(names, loss),
        )
        for number, loss in enumerate(losses, 1)
    ]
    if state != State.RUNNING:
        round_.end(state)
    return round_


class Scripted:
    """Each home has an experiment of its own, so that tests can share a store."""

    def __init__(self, home, uri=None, name="sweep", direct_uri=None):
        self.home, self.uri, self.run = Home(home), uri, Run(home / "sweeps" / name)
        self.records, self.experiment = self.run.open_records(), home.name
        self._direct_uri = direct_uri or uri or f"sqlite:///{home}/mlflow.db"
        self._definition = Definition.model_construct(
            dataset_name=self.experiment,
            synthetic=False,
            data_fingerprint="data",
            settings={"epochs": "3"},
        )

    @property
    def client(self):
        return MlflowClient(self._direct_uri)

    def start(self):
        """What the driver does on claiming the run."""
        self.records.interrupt_running()
        data = SimpleNamespace(description=SimpleNamespace(metric="top1", facts={"clips": "9"}))
        destination = Destination.choose(self.uri, self.home)
        return Mirror(destination, self.run, self._definition, SimpleNamespace(data=data))

    def record(self, trial, *rounds, state=State.COMPLETE, **fields):
        fields = {"seed": 0, "settings": {"lambda_s": 0.5}, "score": 50.0 + trial, **fields}
        chain = ChainRecord(split=1, trial=trial, code_version="1", rounds=list(rounds), **fields)
        if state != State.RUNNING:
            chain.end(state)
        self.records.write(chain)

    def finish(self, mirror=None, score=50.0):
        mirror = mirror or self.start()
        facts = {"sweep": "s", "synthetic": False, "metric": "top1", "data_fingerprint": "data"}
        empty = {"trials": {}, "rounds": {}, "refits": {}, "splits": [], "test": None}
        summary = Summary.model_construct(**facts, **empty, code_versions=["1"], validation=score)
        keep_or_replace(self.run.summary, summary.model_dump_json().encode())
        mirror.close(State.COMPLETE)
        return mirror

    def runs(self):
        return runs_of(self.client, self.experiment, self.run.name)

    def find(self, name):
        return next((run for run in self.runs() if run.info.run_name == name), None)

    def assert_mirrored(self, status="FINISHED"):
        assert_mirrored(self.client, self.experiment, self.run, status)


def runs_of(client, experiment_name, run_name):
    if not (experiment := client.get_experiment_by_name(experiment_name)):
        return []
    query = f"tags.`cyclesweep.run` LIKE '%/{run_name}'"
    return client.search_runs([experiment.experiment_id], query, max_results=10_000)


def curve(client, run, name="loss/total"):
    return sorted((m.step, m.value) for m in client.get_metric_history(run.info.run_id, name))


def assert_mirrored(client, experiment_name, folder, status="FINISHED"):
    """One run for the sweep, each chain and each round, and no other; each says what is true."""
    runs = runs_of(client, experiment_name, folder.name)
    places = [(run.data.tags.get("mlflow.parentRunId"), run.info.run_name) for run in runs]
    assert [place for place, count in Counter(places).items() if count > 1] == []
    left = dict(zip(places, runs, strict=True))

    def take(parent, name, record, epochs):
        run = left.pop((parent.info.run_id, name))
        assert (run.info.status, run.data.tags["state"]) == (STATUS[record.state], record.state)
        assert run.info.end_time == int(record.ended_at * 1000)
        assert curve(client, run) == [
            (e.number, e.metrics["loss/total"]) for e in epochs if "loss/total" in e.metrics
        ]
        return run

    sweep = left.pop((None, folder.name))
    assert sweep.info.status == STATUS[sweep.data.tags["state"]] == status
    for chain in folder.open_records().all():
        run = take(sweep, chain.name, chain, chain.rounds[0].epochs if chain.rounds else [])
        has_score = chain.state in (State.COMPLETE, State.PRUNED)
        assert run.data.metrics.get("score") == (chain.score if has_score else None)
        assert float(run.data.params["lambda_s"]) == chain.settings["lambda_s"]
        assert ("reason" in run.data.tags) == bool(chain.reason)
        files = [file.path for file in client.list_artifacts(run.info.run_id)]
        assert files == ["traceback.txt"] * bool(chain.traceback)
        for round_ in chain.rounds:
            take(run, str(round_.step), round_, round_.epochs if round_.step != BASE else [])
    assert not left
