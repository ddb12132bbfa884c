"""The manifests as Kustomize renders them."""

import shutil
from functools import cache

import pytest
import yaml

from tests.support import ROOT, run

FOLDERS = ("base", "mlflow", "raycluster", "rayjob")


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"{', '.join(missing)} not on PATH: see .ci/install-tools")


@cache
def _rendered(folder):
    require("kubectl")
    return run(["kubectl", "kustomize", ROOT / "cluster" / folder])


def objects(kind=None):
    found = [item for folder in FOLDERS for item in yaml.safe_load_all(_rendered(folder))]
    return [item for item in found if kind in (None, item["kind"])]


def named(kind, name):
    [found] = [item for item in objects(kind) if item["metadata"]["name"] == name]
    return found


def pod_templates():
    """By their `app` label. The head has the autoscaler's container, which KubeRay adds."""
    job = named("RayJob", "sweep")["spec"]
    cluster = job["rayClusterSpec"]
    head, options = cluster["headGroupSpec"]["template"], cluster["autoscalerOptions"]
    autoscaler = {"name": "autoscaler", "image": head["spec"]["containers"][0]["image"]}
    autoscaler |= {key: options[key] for key in ("envFrom", "securityContext") if key in options}
    head["spec"]["containers"].append(autoscaler)
    templates = [head, job["submitterPodTemplate"]]
    templates += [group["template"] for group in cluster["workerGroupSpecs"]]
    templates += [item["spec"]["template"] for item in objects("StatefulSet")]
    return {template["metadata"]["labels"]["app"]: template for template in templates}


def pod(app, **labels):
    template = pod_templates()[app]
    template["metadata"]["name"] = app
    template["metadata"]["labels"] |= labels
    return {"apiVersion": "v1", "kind": "Pod", **template}
