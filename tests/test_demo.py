"""The README's demo, traced, on an embedded Ray with no set-up, and all that it should leave."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from orchestrator.record.records import ranked
from orchestrator.record.retention import NUM_BEST_TRIALS
from orchestrator.record.run import Run
from tests import readme
from tests.support import ALONE, ROOT, SWEEP, mlflow_runs, predictor, run, setup_of, summary_of
from trainables.tasks import open_task
from trainables.training.evaluation import evaluate

LOSS_TERMS = ["observed_action", "semantic_action", "future_features", "pattern_action"]
LOSS_TERMS += ["feature_cycle", "semantic_cycle", "total"]

# Like a laptop on a network, but with a cable that leads nowhere. Ray would prefer this address.
NETWORK = """ip link set lo up && ip link add out type veth peer nowhere && ip link set out up &&
ip address add 192.0.2.2/24 dev out && ip route add default dev out && exec "$@" """
OUTWARD_ADDRESS = ["unshare", "--net", "sh", "-c", NETWORK, "sh"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    home, trace = folder / "cyclesweep", folder / "trace"
    shutil.copy(ROOT / "Makefile", folder)
    (folder / ".venv").symlink_to(sys.prefix)
    user = {**os.environ, "HOME": str(folder), "MAKEFLAGS": "--silent INSTALLED="}
    calls = "--trace=bind,connect,sendto,sendmsg,sendmmsg"
    tracer = ["strace", "-f", "--seccomp-bpf", calls, "--string-limit=0", "-o", trace]
    can_trace = shutil.which("strace") and not subprocess.run(OUTWARD_ADDRESS).returncode
    traced = [*OUTWARD_ADDRESS, *tracer] if can_trace else []
    output = run([*traced, "sh", "-c", readme.DEMO], cwd=folder, env=user)
    finished = Run(home / "sweeps" / "epic-demo")
    return SimpleNamespace(
        command=[*SWEEP, "epic", "--demo", "--home", home],
        shell=lambda script: run(["bash", "-ec", script], cwd=folder, env=user),
        home=home,
        trace=trace,
        output=output,
        run=finished,
        records=finished.open_records().all(),
        summary=summary_of(finished.folder),
    )


def test_it_listens_on_loopback_and_contacts_no_other_host(demo):
    if not demo.trace.exists():
        pytest.skip("tracing needs strace and root")
    found = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', demo.trace.read_text())
    addresses = {ipaddress.ip_address(text.removeprefix("::ffff:")) for text in found}
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []
    assert "htons(53)" not in demo.trace.read_text()  # A local resolver would pass a query on.


def test_it_searches_prunes_cycles_and_beats_the_class_prior(demo):
    trials = [record for record in demo.records if not record.is_refit]
    for name in ("lambda_s", "lambda_p", "lambda_c", "cycles"):
        assert len({trial.settings[name] for trial in trials}) > 2
    assert [trials[0].settings[f"lambda_{x}"] for x in "spc"] == [1, 1, 1]
    counts = demo.summary["trials"]
    assert (counts["complete"] + counts["pruned"], counts["failed"]) == (12, 0)
    assert counts["pruned"] > 0
    modules = {round_.step.module for round_ in trials[0].rounds}
    assert modules == {"action", "effect", "precondition", "superclass", "verb", "noun"}

    [split] = demo.summary["splits"]
    refits = split["refits"]["validation"]
    assert refits["score"] > refits["baselines"]["class_prior"] + 15
    assert (demo.summary["synthetic"], split["test"], len(refits["by_seed"])) == (True, None, 3)
    assert (demo.run.predictions(1, 3) / "seen.json").exists()


def test_it_shows_progress_the_result_and_the_way_to_mlflow(demo):
    assert f"sqlite:///{demo.home}/mlflow.db" in demo.output.splitlines()[1]
    assert re.search(r"trials \d+/12.*best top5_action.*left \| split1-trial\d+", demo.output)
    assert re.search(r"lambda_s=\S+ lambda_p=\S+ lambda_c=\S+ cycles=\d", demo.output)
    assert "mlflow ui --backend-store-uri" in demo.output.splitlines()[-2]
    assert "\x1b" not in demo.output


def test_replaying_the_best_trials_chains_reproduces_their_scores(demo):
    best = ranked(demo.records)[:NUM_BEST_TRIALS]
    assert best
    for trial in best:
        task = open_task(setup_of(demo.home / "demo" / "epic", **trial.settings))
        links = [demo.run.store.link(round_.step, round_.key) for round_ in trial.kept_rounds]
        chain, views = predictor(links, task), task.views("validation")
        score = evaluate(task, views, lambda rows, c=chain, v=views: c.predict(v[rows]), ALONE)
        assert score.value == pytest.approx(trial.score)


def test_refits_replay_the_winner_on_fresh_seeds(demo):
    [best] = [
        r for r in demo.records if r.name == f"split1-trial{demo.summary['splits'][0]['trial']}"
    ]
    refits = [record for record in demo.records if record.is_refit and record.trial == best.trial]
    assert [refit.seed for refit in refits] == [1, 2, 3]
    for refit in refits:
        kept = [(round_.step, round_.kept_epoch) for round_ in refit.rounds]
        assert kept == [(round_.step, round_.refit_epoch) for round_ in best.kept_rounds]
        assert all(epoch.score is None for round_ in refit.rounds for epoch in round_.epochs)


def test_mlflow_mirrors_the_record_as_nested_runs(demo):
    client, runs = mlflow_runs(demo.home, "epic-demo")
    [sweep] = runs["sweep"]
    [split] = demo.summary["splits"]
    assert (sweep.info.status, sweep.data.metrics["score"]) == ("FINISHED", split["validation"])
    assert float(sweep.data.tags["winner.lambda_c"]) == split["params"]["lambda_c"]

    by_name = {found.info.run_name: found for found in runs["trial"] + runs["refit"]}
    assert len(runs["trial"] + runs["refit"]) == len(demo.records)
    for record in demo.records:
        found = by_name[record.name]
        assert found.data.tags["mlflow.parentRunId"] == sweep.info.run_id
        assert found.data.tags["data_fingerprint"] == demo.summary["data_fingerprint"]
        assert found.data.tags["code_version"] == record.code_version
        assert found.info.status == {"complete": "FINISHED", "pruned": "KILLED"}[record.state]
        assert float(found.data.params["lambda_s"]) == record.settings["lambda_s"]
        assert found.data.metrics.get("score") == record.score
        rounds = [
            r for r in runs["round"] if r.data.tags["mlflow.parentRunId"] == found.info.run_id
        ]
        assert {r.data.tags["key"] for r in rounds} == {round_.key for round_ in record.rounds}
    assert "RUNNING" not in {found.info.status for found in runs["round"]}

    def history(name):
        points = client.get_metric_history(by_name["split1-trial0"].info.run_id, name)
        return [point.value for point in sorted(points, key=lambda point: point.step)]

    first = demo.records[0]
    for name in [*(f"loss/{term}" for term in LOSS_TERMS), "validation/top1_verb"]:
        assert history(name) == [epoch.metrics[name] for epoch in first.rounds[0].epochs]
    assert history("cycle_score") == [round_.score for round_ in first.action_rounds]


def test_a_repeat_or_an_impossible_request_changes_nothing(demo):
    def state():
        client, runs = mlflow_runs(demo.home, "epic-demo")
        counts = {kind: len(found) for kind, found in runs.items()}
        info = runs["sweep"][0].info
        scores = [point.value for point in client.get_metric_history(info.run_id, "score")]
        return counts, info.status, info.end_time, scores, demo.run.open_records().all()

    before = state()
    assert "nothing is left to do" in run(demo.command)
    assert state() == before
    assert "no room" in run([*demo.command, "--seeds=4", "--gpus-per-worker=1", "--workers=30"], 2)
    assert state() == before
    assert summary_of(demo.run.folder) == demo.summary


def test_the_readmes_further_commands_work(demo):
    assert "pytest" in demo.shell(readme.TEST.replace("make", "make --just-print"))
    demo.shell(readme.AFTER_THE_DEMO)
    assert "epic-demo" in (demo.home.parent / "report.html").read_text()
    header, first, *_ = (demo.home.parent / "predictions.csv").read_text().splitlines()
    assert (
        0 < float(dict(zip(header.split(","), first.split(","), strict=True))["probability"]) <= 1
    )


def test_changed_settings_are_refused(demo):
    output = run([*demo.command, "--set", "epochs=3"], status=2)
    assert "epochs was 8 and is now 3. Start a new run with --name" in output


def test_a_store_that_missed_the_sweep_gets_it_later(demo, tmp_path):
    run([*demo.command, "--tracking-uri", f"sqlite:///{tmp_path}/mlflow.db"])
    assert len(mlflow_runs(tmp_path, "epic-demo")[1]["trial"]) == 12
