"""The manifests' containers as local processes.

Commands, variables and probes are the manifests' own. Only these change: a volume is a folder, a
Service is a free port on loopback, and the image is this Python.
"""

import os
import shutil
import sys
from base64 import b64decode
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.drills.kubernetes_api import serving, succeeds
from tests.drills.kubernetes_manifests import named, pod_templates
from tests.support import ROOT, free_port, run


class Node:
    """Runs pods with the Secrets and ConfigMaps of an API server. Only claims outlast a pod."""

    def __init__(self, api, folder):
        self.api, self.folder = api, folder
        self.ports = {"postgres": free_port(), "mlflow": free_port()}
        self.mlflow_url = f"http://127.0.0.1:{self.ports['mlflow']}"

    def container(self, app, name):
        """The container's spec, its command, and the options to start it with."""
        spec = pod_templates()[app]["spec"]
        [found] = [
            c for c in spec["containers"] + spec.get("initContainers", []) if c["name"] == name
        ]
        mounts = {
            m["mountPath"]: self._volume(spec, m["name"]) for m in found.get("volumeMounts", [])
        }

        def local(text):
            for path, folder in mounts.items():
                text = text.replace(path, str(folder))
            return text

        scratch = self.folder / f"{app}-{name}"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        image = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        image |= {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1", "HOME": str(scratch)}
        variables = {name: local(value) for name, value in self._variables(found)}
        command = [local(word) for word in found.get("command", []) + found.get("args", [])]
        return found, command, {"env": image | variables, "cwd": scratch}

    @contextmanager
    def postgres(self):
        """As the image's start-up script would run it."""
        spec, _, options = self.container("postgres", "postgres")
        variables = options["env"]
        variables["PGPORT"] = str(self.ports["postgres"])
        if os.geteuid() == 0:  # Postgres refuses root.
            options["user"] = "nobody"
            shutil.chown(self.folder / "database", "nobody")
        assert Path(variables["PGDATA"]).is_relative_to(self.folder / "database")
        if not Path(variables["PGDATA"]).exists():
            initdb = 'initdb --no-sync -U "$POSTGRES_USER" --pwfile=<(echo "$POSTGRES_PASSWORD")'
            create = 'postgres --single postgres <<< "CREATE DATABASE $POSTGRES_DB"'
            run(["bash", "-ec", f"{initdb} $POSTGRES_INITDB_ARGS; {create}"], **options)
        probe = spec["readinessProbe"]["exec"]["command"]
        command = ["postgres", "-h", "127.0.0.1", "-k", ""]
        log = self.folder / "postgres.log"
        with serving(command, log, lambda: succeeds(probe, **options), **options):
            yield

    @contextmanager
    def mlflow(self):
        def container(name):
            spec, command, options = self.container("mlflow", name)
            port = self.ports[options["env"]["PGHOST"]]
            options["env"] |= {"PGHOST": "127.0.0.1", "PGPORT": str(port)}
            return spec, command, options

        _, command, options = container("upgrade")
        run(command, **options)
        spec, command, options = container("mlflow")
        [service_port] = named("Service", "mlflow")["spec"]["ports"]
        assert {"--host=0.0.0.0", f"--port={service_port['port']}"} <= set(command)
        command += ["--host=127.0.0.1", f"--port={self.ports['mlflow']}"]

        def passes(probe):
            assert spec[probe]["httpGet"]["port"] == service_port["port"]
            by_pod_address = {"Host": f"10.1.2.3:{service_port['port']}"}  # As a kubelet asks.
            with suppress(requests.ConnectionError):
                url = self.mlflow_url + spec[probe]["httpGet"]["path"]
                return requests.get(url, headers=by_pod_address).ok

        log = self.folder / "mlflow.log"
        with serving(command, log, lambda: passes("startupProbe"), **options):
            assert passes("livenessProbe")
            yield

    def _volume(self, pod_spec, name):
        """A volume that the pod does not list comes from its StatefulSet's claims."""
        volume = {v["name"]: v for v in pod_spec.get("volumes", [])}.get(name, {})
        (folder := self.folder / name).mkdir(exist_ok=True)
        if "configMap" in volume:
            for file, text in self.api.get("configmap", volume["configMap"]["name"])[
                "data"
            ].items():
                (folder / file).write_text(text)
        elif volume:
            self.api.get("persistentvolumeclaim", volume["persistentVolumeClaim"]["claimName"])
        return folder

    def _variables(self, container):
        for source in container.get("envFrom", []):
            yield from self.api.get("configmap", source["configMapRef"]["name"])["data"].items()
        for variable in container.get("env", []):
            if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
                secret = self.api.get("secret", reference["name"])["data"][reference["key"]]
                yield variable["name"], b64decode(secret).decode()
            else:
                yield variable["name"], variable["value"]
