"""Sweeps against a real MLflow server with a login, which is down, slow or loses its replies."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from mlflow import MlflowClient

from orchestrator.commands import driver
from orchestrator.record.home import Home
from orchestrator.record.records import State
from orchestrator.tracking import mirror
from orchestrator.tracking.destination import Destination
from tests.commands import Commands
from tests.drills.mlflow_support import PASSWORD, Call, Proxy, serving, uri_of
from tests.support import contents, wait_until
from tests.tracking_support import CYCLE, Scripted, assert_mirrored, round_of, runs_of

TRIAL = "split1-trial0"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def proxy(server, monkeypatch):
    monkeypatch.setattr(mirror, "INTERVAL_S", 0.05)
    monkeypatch.setattr(mirror, "NOTICE_AFTER_S", 3600)
    with Proxy(server) as running:
        yield running


@pytest.fixture
def direct(server, tmp_path):
    """The server's URI, past the proxy."""
    return Destination.choose(uri_of(server.port), Home(tmp_path)).uri


@pytest.fixture
def sweep(proxy, direct, tmp_path):
    return Scripted(tmp_path, uri_of(proxy.server_port), direct_uri=direct)


@pytest.fixture
def commands(dense, monkeypatch):
    """Real sweeps, with the real mirror."""
    data = dense.rename(dense.with_name(dense.parent.name))  # It names the experiment.
    found = Commands("dense", data, monkeypatch, report=True, cuts_per_epoch=32)
    monkeypatch.setattr(driver, "Mirror", mirror.Mirror)
    found.experiment = f"dense-{data.name}"
    return found


def statuses(sweep):
    return sorted(run.info.status for run in sweep.runs())


def assert_no_password(*texts):
    for text in texts:
        assert "Zq7" not in str(text)
        assert "Xw9k" not in str(text)


def test_training_ends_while_the_server_hangs_and_a_rerun_delivers_it(
    commands, proxy, direct, monkeypatch, capfd
):
    uri = uri_of(proxy.server_port)
    proxy.rule = proxy.hang
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
        patch.setattr(mirror, "PATIENCE_S", 0.1)
        assert commands.sweep(tracking_uri=uri, trials=2)
    assert len(proxy.calls) == 1  # The first call is still unanswered.
    output = capfd.readouterr()
    assert "is not up to date" in output.out

    proxy.rule = Call.send
    proxy.released.set()
    assert not commands.sweep(tracking_uri=uri, trials=2)
    client = MlflowClient(direct)
    assert_mirrored(client, commands.experiment, commands.run)
    runs = runs_of(client, commands.experiment, "dense")
    [parent] = [run for run in runs if run.data.tags["kind"] == "sweep"]
    files = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert files == {"summary.json", "report.html"}
    assert_no_password(output, capfd.readouterr(), runs, contents(commands.request.home))

    proxy.calls.clear()
    commands.sweep(tracking_uri=uri, trials=2)
    assert proxy.calls
    assert not [call for call in proxy.calls if call.writes]


def test_a_real_sweep_arrives_though_replies_are_lost(commands, proxy, direct, monkeypatch):
    numbers = count(1)

    def lose_some(call):
        reply = call.send()
        return None if call.writes and next(numbers) in (2, 7, 8, 15, 24) else reply

    proxy.rule = lose_some
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    commands.sweep(trials=2)
    assert next(numbers) > 24
    assert_mirrored(MlflowClient(direct), commands.experiment, commands.run)
    assert_no_password(contents(commands.request.home))


def test_a_model_is_registered_once_though_each_step_loses_a_reply(commands, proxy, direct, capfd):
    steps = {"/logged-models", "/outputs", "/MLmodel", "PATCH", "ed-models/create", "ions/create"}

    def lose_each_once(call):
        reply = call.send()
        lost = {step for step in steps if call.writes and call.path.endswith(step)}
        lost |= steps & {call.method}
        steps.difference_update(lost)
        return None if lost else reply

    proxy.rule = lose_each_once
    for _ in range(2):
        commands.sweep(tracking_uri=uri_of(proxy.server_port), seeds=1)
    assert not steps
    client = MlflowClient(direct)
    name = capfd.readouterr().out.rpartition("models:/")[2].partition("/1\n")[0]
    [version] = client.search_model_versions(f"name = '{name}'")
    run = client.get_run(version.run_id)
    [logged] = client.search_logged_models([run.info.experiment_id])
    assert [output.model_id for output in run.outputs.model_outputs] == [logged.model_id]
    assert (logged.status, logged.artifact_location) == ("READY", version.source)


def test_tables_arrive_once_however_often_they_are_made(commands, server, direct):
    client, found = MlflowClient(direct), []
    for _ in range(2):
        commands.ablate("II", tracking_uri=uri_of(server.port), seeds=1)
        runs = runs_of(client, commands.experiment, "dense")
        found.append({run.info.run_id: run.data.tags["kind"] for run in runs})
        assert {run.info.status for run in runs} == {"FINISHED"}
    assert found[0] == found[1]
    kinds = Counter(found[0].values())
    assert [kinds[kind] for kind in ("table", "row", "ablations", "ablation")] == [1, 3, 1, 6]


def test_the_reply_to_any_one_write_may_be_lost(proxy, direct, tmp_path):
    for lost in count():
        home, numbers = tmp_path / f"lost{lost}", count()

        def lose_one(call, lost=lost, numbers=numbers):
            reply = call.send()
            return None if call.writes and next(numbers) == lost else reply

        proxy.rule = lose_one
        sweep = Scripted(home, uri_of(proxy.server_port), direct_uri=direct)
        sweep.record(0, round_of([3, 2]), state=State.FAILED, reason="no", traceback="Traceback")
        sweep.finish()
        sweep.assert_mirrored()
        if next(numbers) <= lost:
            break
    assert lost > 10


def test_an_outage_in_the_middle_is_told_once_and_made_up_for(sweep, proxy, capfd):
    running = sweep.start()
    sweep.record(0, round_of([3]), state=State.RUNNING)
    wait_until(lambda: len(sweep.runs()) == 3)
    proxy.rule = lambda call: (503, b"down")
    proxy.calls.clear()
    sweep.record(0, round_of([3, 2]), round_of([1], CYCLE))
    wait_until(lambda: len(proxy.calls) > 4)
    proxy.rule = Call.send
    wait_until(lambda: statuses(sweep) == ["FINISHED"] * 3 + ["RUNNING"])
    sweep.finish(running)
    sweep.assert_mirrored()
    output = capfd.readouterr().out
    assert output.count("cannot be written to") == 1
    assert "not up to date" not in output


@pytest.mark.parametrize("arrives", ["before the end", "after the end", "during the rerun"])
@pytest.mark.parametrize("mark", [b'"trial"', b"loss/total"], ids=["create", "log"])
def test_a_call_that_takes_effect_after_its_repeat_leaves_no_trace(sweep, proxy, mark, arrives):
    late = []

    def hold_back(call):
        return call.send() if late or mark not in call.body else late.append(call)

    proxy.rule = hold_back
    running = sweep.start()
    sweep.record(0, round_of([3]), state=State.RUNNING)
    wait_until(lambda: late and (run := sweep.find(TRIAL)) and run.data.metrics)
    sweep.record(0, round_of([3, 2]))
    if arrives != "before the end":
        sweep.finish(running)
        running = None
    if arrives == "during the rerun":
        proxy.calls.clear()
        running = sweep.start()
        wait_until(lambda: any(call.path.endswith("search") for call in proxy.calls))
    assert late[0].send()[0] == 200
    sweep.finish(running)
    sweep.assert_mirrored()


@pytest.mark.parametrize("refusal", [(400, b"{}"), (413, b"too large"), (500, b""), None])
def test_a_run_that_is_always_refused_holds_up_no_other(sweep, proxy, refusal, capfd):
    proxy.rule = lambda call: refusal if b"poison" in call.body else call.send()
    sweep.record(0, round_of([3]), settings={"lambda_s": 1, "note": "poison"})
    sweep.record(1, round_of([3]), state=State.FAILED, reason="poison")
    sweep.record(2, round_of([3]))
    sweep.finish()
    assert "is not up to date" in capfd.readouterr().out
    assert statuses(sweep) == ["FINISHED"] * 5  # The failed trial could not even be created.
    assert sweep.find("split1-trial2").data.metrics["score"] == 52
    proxy.rule = Call.send
    sweep.finish()
    sweep.assert_mirrored()


def test_an_interruption_sends_all_statuses_at_once_while_a_call_hangs(sweep, proxy, monkeypatch):
    running = sweep.start()
    for trial in (0, 1):
        sweep.record(trial, round_of([3]), state=State.RUNNING)
    wait_until(lambda: sum(bool(run.data.params) for run in sweep.runs()) == 5)
    together = threading.Barrier(5, timeout=60)

    def only_statuses(call):
        if not call.path.endswith("runs/update"):
            return proxy.hang(call)
        together.wait()
        return call.send()

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
    monkeypatch.setattr(mirror, "INTERRUPTED_PATIENCE_S", 0.1)
    proxy.rule = only_statuses
    sweep.record(0, round_of([3, 2.125]), state=State.RUNNING)
    wait_until(lambda: b"2.125" in proxy.calls[-1].body)
    sweep.record(1, round_of([3]))
    running.close(State.INTERRUPTED)
    wait_until(lambda: statuses(sweep) == ["FINISHED"] * 2 + ["KILLED"] * 3, timeout_s=60)

    proxy.rule = Call.send
    proxy.released.set()
    sweep.finish()
    sweep.assert_mirrored()


def test_ctrl_c_after_the_summary_is_not_held_by_a_server_that_hangs(
    sweep, proxy, monkeypatch, capfd
):
    proxy.rule = proxy.hang
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "3600")
    monkeypatch.setattr(mirror, "INTERRUPTED_PATIENCE_S", 0.1)
    monkeypatch.setattr(mirror, "NOTICE_AFTER_S", 0)
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        sweep.finish()
    [line] = capfd.readouterr().out.splitlines()
    assert "is not up to date" in line


@pytest.mark.parametrize("login", ["", "admin:Zq7-wrong@"])
def test_a_missing_or_wrong_password_is_explained(sweep, proxy, login, capfd):
    sweep.uri = f"http://{login}127.0.0.1:{proxy.server_port}"
    sweep.finish().say_where()
    output = capfd.readouterr()
    assert "the login is missing or wrong. Set MLFLOW_TRACKING_USERNAME" in output.out
    assert_no_password(output)


def test_a_password_in_a_failure_or_in_a_reply_goes_no_further(sweep, proxy, tmp_path, capfd):
    text = f"KeyError: {PASSWORD!r} for {sweep.uri}"
    sweep.record(0, round_of([3]), state=State.FAILED, reason=text, traceback=f"Traceback\n{text}")
    proxy.rule = lambda call: (400, f"{call.headers['Authorization']} {PASSWORD}".encode())
    sweep.finish()
    output = capfd.readouterr()
    assert "Basic *** ***" in output.out

    proxy.rule = Call.send
    sweep.finish()
    sweep.assert_mirrored()
    assert any(b"Traceback\nKeyError" in call.body for call in proxy.calls)
    assert_no_password(output, [call.body for call in proxy.calls])


def test_a_colleague_needs_leave_to_edit_but_not_to_delete(sweep, server, proxy, direct, capfd):
    sweep.finish()
    server.add_user("colleague", "another password")
    uri = uri_of(proxy.server_port, "colleague", "another password")
    theirs = Scripted(sweep.home.path, uri, "theirs", direct)
    theirs.record(0, round_of([3]), state=State.INTERRUPTED)
    theirs.finish()
    assert f"may not edit the experiment {sweep.experiment!r}" in capfd.readouterr().out

    server.grant("colleague", sweep.find("sweep").info.experiment_id, "EDIT")
    theirs.finish()
    before = theirs.find(TRIAL).info.run_id
    theirs.record(0, round_of([4]))
    theirs.finish()
    theirs.assert_mirrored()
    assert sweep.client.get_run(before).data.tags["kind"] == "discarded"


def test_two_sweeps_create_one_experiment_together(sweep, proxy, direct, capfd):
    together = threading.Barrier(2, timeout=60)

    def meet(call):
        if call.path.endswith("experiments/create"):
            together.wait()
        return call.send()

    proxy.rule = meet
    sweeps = [sweep, Scripted(sweep.home.path, sweep.uri, "other", direct)]
    for loss, each in enumerate(sweeps):
        each.record(0, round_of([loss]))
    with ThreadPoolExecutor() as threads:
        list(threads.map(Scripted.finish, sweeps))
    for each in sweeps:
        each.assert_mirrored()
    assert not capfd.readouterr().out
