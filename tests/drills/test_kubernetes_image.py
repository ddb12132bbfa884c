"""The Dockerfile's steps in a plain folder, since building it needs Docker and gigabytes."""

import os
import shutil
import sys
from pathlib import Path

import yaml

from tests.drills.kubernetes_manifests import pod_templates
from tests.support import ROOT, contents, run

TEXT = (ROOT / "cluster" / "Dockerfile").read_text().replace("\\\n", "")
STEPS = [line.split(maxsplit=1) for line in TEXT.splitlines() if line[:1].isalpha()]


def copy(arguments, folder):
    *sources, destination = arguments.split()
    for source in sources:
        assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, folder / destination, ignore=lambda *_: ["__pycache__"])
        else:
            shutil.copy(ROOT / source, folder / destination)


def test_the_steps_install_the_whole_project_with_the_tested_versions(tmp_path):
    installed = tmp_path / "installed"
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment["PIP_NO_INDEX"] = "1"  # So each dependency must be one that the tests have.
    for step, arguments in STEPS:
        if step == "WORKDIR":
            (folder := tmp_path / arguments.lstrip("/")).mkdir(parents=True)
        elif step == "COPY":
            copy(arguments, folder)
        elif step == "RUN" and not arguments.startswith("useradd"):
            if arguments.startswith("pip install"):
                project = f"--no-build-isolation --target={installed}"
                arguments += f" {project if arguments.endswith(' .') else '--dry-run'}"
            run(["sh", "-c", arguments], cwd=folder, env=environment)

    for package in ("orchestrator", "search_spaces", "trainables"):
        files = [
            {name for name in contents(root / package) if "__pycache__" not in name}
            for root in (installed, ROOT)
        ]
        assert files[0] == files[1]
    environment["PYTHONPATH"] = str(installed)
    assert "sweep" in run([installed / "bin/cyclesweep", "--help"], cwd=folder, env=environment)
    assert yaml.safe_load((folder / "ray_bootstrap_config.yaml").read_text()) == {}


def test_pods_have_one_image_and_run_as_its_user():
    specs = [template["spec"] for app, template in pod_templates().items() if app != "postgres"]
    containers = [c for spec in specs for c in spec["containers"] + spec.get("initContainers", [])]
    [site] = yaml.safe_load((ROOT / "cluster/site/kustomization.yaml").read_text())["images"]
    assert {container["image"] for container in containers} == {"{newName}:{newTag}".format(**site)}
    assert {str(spec["securityContext"]["runAsUser"]) for spec in specs} == {dict(STEPS)["USER"]}
