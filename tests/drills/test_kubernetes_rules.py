"""What the manifests must promise, and no API server checks."""

import re
from itertools import product

from orchestrator.workers.layout import MAX_CPUS_PER_GPU_WORKER
from tests.drills.kubernetes_manifests import named, objects, pod_templates
from tests.support import ROOT

# As KubeRay's Helm chart labels it.
OPERATOR = ("kuberay-system", {"app.kubernetes.io/component": "kuberay-operator"})


def selects(selector, labels):
    wanted = [(key, [value]) for key, value in selector.get("matchLabels", {}).items()]
    for expression in selector.get("matchExpressions", []):
        assert expression["operator"] == "In"
        wanted.append((expression["key"], expression["values"]))
    return all(labels.get(key) in values for key, values in wanted)


def admits(peer, namespace, labels):
    here = {"matchLabels": {"kubernetes.io/metadata.name": "cyclesweep"}}
    in_namespace = selects(
        peer.get("namespaceSelector", here), {"kubernetes.io/metadata.name": namespace}
    )
    return in_namespace and selects(peer.get("podSelector", {}), labels)


def open_ports(policies, source, target_labels):
    chosen = [policy for policy in policies if selects(policy["podSelector"], target_labels)]
    rules = [rule for policy in chosen for rule in policy.get("ingress", [])] if chosen else [{}]
    return {
        port["port"]
        for rule in rules
        if not rule.get("from") or any(admits(peer, *source) for peer in rule["from"])
        for port in rule.get("ports") or [{"port": "all"}]
    }


def test_pods_accept_only_the_connections_that_they_need():
    policies = [policy["spec"] for policy in objects("NetworkPolicy")]
    targets = {app: template["metadata"]["labels"] for app, template in pod_templates().items()}
    sources = {app: ("cyclesweep", labels) for app, labels in targets.items()}
    sources |= {f"another namespace's {app}": ("other", labels) for app, labels in targets.items()}
    sources |= {"operator": OPERATOR, "another namespace's operator": ("other", OPERATOR[1])}
    connections = {
        (source, target, port)
        for source, target in product(sources, targets)
        for port in open_ports(policies, sources[source], targets[target])
    }
    assert connections == {
        *product(["ray-head", "ray-worker"], ["ray-head", "ray-worker"], ["all"]),
        ("operator", "ray-head", 8265),
        ("ray-submitter", "ray-head", 8265),
        ("ray-head", "mlflow", 5000),
        ("mlflow", "postgres", 5432),
    }


def test_services_reach_their_pods_and_stay_inside_the_cluster():
    assert not objects("Ingress")
    assert named("RayCluster", "ray")["spec"]["headGroupSpec"]["serviceType"] == "ClusterIP"
    for name in (service["metadata"]["name"] for service in objects("Service")):
        service, template = named("Service", name)["spec"], pod_templates()[name]
        assert service.get("type", "ClusterIP") == "ClusterIP"
        assert service["selector"] == template["metadata"]["labels"]
        ports = template["spec"]["containers"][0]["ports"]
        assert service["ports"] == [{"port": port["containerPort"]} for port in ports]


def test_no_secret_is_written_down():
    assert not objects("Secret")
    written = [name for item in objects("ConfigMap") for name in item["data"]]
    for template in pod_templates().values():
        for container in template["spec"]["containers"]:
            written += [item["name"] for item in container.get("env", []) if "value" in item]
    assert "PGUSER" in written
    assert not [name for name in written if re.search("PASSWORD|SECRET|TOKEN", name)]


def test_the_job_and_the_standing_cluster_are_alike():
    cluster = named("RayCluster", "ray")["spec"]
    assert named("RayJob", "sweep")["spec"]["rayClusterSpec"] == cluster


def test_versions_are_the_tested_ones():
    ray = named("RayCluster", "ray")["spec"]["rayVersion"]
    assert f"ray=={ray}" in (ROOT / "constraints.txt").read_text().split()
    image = pod_templates()["postgres"]["spec"]["containers"][0]["image"]
    assert image.replace("postgres:", "postgresql=") in (ROOT / ".ci/install-tools").read_text()


def test_a_gpu_pod_has_the_cpus_that_its_workers_take():
    limits = pod_templates()["ray-worker"]["spec"]["containers"][0]["resources"]["limits"]
    assert int(limits["cpu"]) >= MAX_CPUS_PER_GPU_WORKER * limits["nvidia.com/gpu"]


def test_the_head_outlasts_a_sweep_that_is_being_stopped():
    head = pod_templates()["ray-head"]["spec"]
    variables = {item["name"]: item.get("value") for item in head["containers"][0]["env"]}
    job_s = int(variables["RAY_JOB_STOP_WAIT_TIME_S"])
    node_s = int(variables["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"])
    assert job_s < node_s < head["terminationGracePeriodSeconds"]
