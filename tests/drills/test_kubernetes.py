"""docs/kubernetes.md, followed against a real API server, with the pods as local processes."""

import json
import re
import shlex
import tempfile
from base64 import b64decode
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests

from tests.drills.kubernetes_api import ApiServer
from tests.drills.kubernetes_manifests import named, objects, pod, pod_templates, require
from tests.drills.kubernetes_pods import Node
from tests.drills.kubernetes_ray import RayCluster
from tests.support import ROOT, SMALL, run, sets, summary_of, wait_until

CHECK = ("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")


@pytest.fixture(scope="module")
def api(real_data, tmp_path_factory):
    require("etcd", "kube-apiserver", "kubectl", "openssl")
    if not (crds := real_data / "kuberay-crds").is_dir():
        pytest.skip(f"KubeRay's CRDs are not in {crds}")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.DOTALL)
    with ApiServer(tmp_path_factory.mktemp("api")) as server:
        server.kubectl("create", f"--filename={crds}")
        wait_until(lambda: server.kubectl("api-resources").count("ray.io/v1") == 2)
        server.shell("".join(block for block in blocks if block.startswith("kubectl apply")))
        yield server


@pytest.fixture(scope="module")
def node(api):
    require("initdb", "pg_isready", "postgres", "psql")
    with tempfile.TemporaryDirectory() as folder:  # Short for Ray's sockets, and open to Postgres.
        Path(folder).chmod(0o755)
        yield Node(api, Path(folder))


class Mlflow:
    def __init__(self, node):
        self._node, self._pods = node, ExitStack()
        password = b64decode(node.api.get("secret", "passwords")["data"]["mlflow"]).decode()
        self.admin = ("admin", password)

    def start(self):
        self._pods.enter_context(self._node.postgres())
        self._pods.enter_context(self._node.mlflow())

    def stop(self):
        self._pods.close()

    def ask(self, method, path, login, status=200, **options):
        url = f"{self._node.mlflow_url}/api/2.0/{path}"
        answer = requests.request(method, url, auth=login, timeout=120, **options)
        assert answer.status_code == status, answer.text
        return answer


@pytest.fixture(scope="module")
def mlflow(node):
    server = Mlflow(node)
    try:
        server.start()
        yield server
    finally:
        server.stop()


def as_list(items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


def test_the_page_creates_every_object_and_each_is_strictly_valid(api):
    api.kubectl("get", "--filename=-", given=as_list(objects()))
    assert api.kubectl(*CHECK, given=as_list(objects())).count("dry run") == len(objects())


@pytest.mark.parametrize(
    ("kind", "name", "field", "misspelt"),
    [
        ("RayJob", "sweep", "backoffLimit", "backofLimit"),
        ("RayJob", "sweep", "tolerations", "toleration"),
        ("RayCluster", "ray", "authOptions", "authOption"),
        ("StatefulSet", "mlflow", "livenessProbe", "livelinessProbe"),
    ],
)
def test_a_misspelt_field_is_rejected(api, kind, name, field, misspelt):
    wrong = json.loads(json.dumps(named(kind, name)).replace(field, misspelt))
    assert re.search(f'unknown field "[^"]*{misspelt}"', api.kubectl(*CHECK, given=wrong, status=1))


def test_the_namespace_admits_every_pod_but_none_that_could_be_root(api):
    pods = [pod(app) for app in pod_templates()]
    for claimant in objects("StatefulSet"):  # Its controller would add these volumes.
        [spec] = [p["spec"] for p in pods if p["metadata"]["name"] == claimant["metadata"]["name"]]
        for claim in claimant["spec"].get("volumeClaimTemplates", []):
            name = claim["metadata"]["name"]
            volume = {"name": name, "persistentVolumeClaim": {"claimName": name}}
            spec.setdefault("volumes", []).append(volume)
    assert api.kubectl(*CHECK, given=as_list(pods)).count("dry run") == 6

    del (worker := pod("ray-worker"))["spec"]["securityContext"]["runAsNonRoot"]
    assert "Forbidden" in api.kubectl(*CHECK, given=worker, status=1)


def test_mlflow_and_postgres_want_their_passwords(mlflow, node):
    path = "mlflow/experiments/get?experiment_id=0"
    mlflow.ask("GET", path, mlflow.admin)
    mlflow.ask("GET", path, None, status=401)
    mlflow.ask("GET", path, ("admin", "not the password"), status=401)
    mlflow.ask("GET", "mlflow-artifacts/artifacts", None, status=401)

    database = f"postgresql://mlflow@127.0.0.1:{node.ports['postgres']}/mlflow"
    assert "no password supplied" in run(["psql", "--no-password", database], status=2)


def test_mlflow_answers_to_the_names_of_its_service_alone(mlflow, node):
    heads = node.container("ray-head", "ray")[2]["env"]["MLFLOW_TRACKING_URI"]
    hosts = [heads.removeprefix("http://"), "localhost:5000"]
    hosts += ["mlflow.cyclesweep.svc:5000", "mlflow.cyclesweep.svc.cluster.local:5000"]
    path = "mlflow/experiments/get?experiment_id=0"
    for host in hosts:
        mlflow.ask("GET", path, mlflow.admin, headers={"Host": host})
    mlflow.ask("GET", path, mlflow.admin, status=403, headers={"Host": "example.com:5000"})


def test_runs_artifacts_and_users_outlive_the_pods(mlflow):
    reader = ("reader", "a password of her own")
    user = {"username": reader[0], "password": reader[1]}
    mlflow.ask("POST", "mlflow/users/create", mlflow.admin, json=user)
    created = mlflow.ask("POST", "mlflow/runs/create", mlflow.admin, json={"experiment_id": "0"})
    info = created.json()["run"]["info"]
    artifact = info["artifact_uri"].replace(":", "/artifacts") + "/note.txt"
    mlflow.ask("PUT", artifact, mlflow.admin, data=b"kept")

    mlflow.stop()
    mlflow.start()

    assert mlflow.ask("GET", artifact, reader).content == b"kept"
    mlflow.ask("GET", f"mlflow/runs/get?run_id={info['run_id']}", reader)
    mlflow.ask("POST", "mlflow/runs/delete", reader, status=403, json={"run_id": info["run_id"]})


def test_the_job_asks_for_a_gpu_pod_trains_on_it_and_reports_to_mlflow(mlflow, node):
    cluster = RayCluster(node)
    entrypoint = shlex.split(named("RayJob", "sweep")["spec"]["entrypoint"])
    entrypoint += ["--trials=1", "--seeds=1", *sets(**SMALL, cycles=0)]
    submitter = cluster.container("ray-submitter", "submitter")
    submitter["env"]["RAY_API_SERVER_ADDRESS"] = cluster.url

    with cluster.head():
        assert requests.get(f"{cluster.url}/api/jobs/").status_code == 401
        assert cluster.wanted_workers() == 0
        submit = ["ray", "job", "submit", "--no-wait", "--submission-id=sweep", "--"]
        run([*submit, *entrypoint], **submitter)
        with cluster.autoscaler():
            assert wait_until(cluster.wanted_workers) == 1
        with cluster.worker():
            output = run(["ray", "job", "logs", "--follow", "sweep"], **submitter)

    assert "succeeded" in output, output
    assert mlflow.admin[1] not in output
    summary = summary_of(node.folder / "home" / "sweeps" / "epic-demo")
    assert summary["trials"]["complete"] == 1
    found = mlflow.ask("GET", "mlflow/experiments/search?max_results=9", mlflow.admin).json()
    search = {
        "experiment_ids": [experiment["experiment_id"] for experiment in found["experiments"]]
    }
    search["filter"] = "tags.kind = 'sweep'"
    [sweep] = mlflow.ask("POST", "mlflow/runs/search", mlflow.admin, json=search).json()["runs"]
    assert sweep["info"]["status"] == "FINISHED"
    artifact = sweep["info"]["artifact_uri"].replace(":", "/artifacts") + "/summary.json"
    assert mlflow.ask("GET", artifact, mlflow.admin).json() == summary
