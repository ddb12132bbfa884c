"""The part of KubeRay's operator that starts a cluster's nodes, for local processes."""

import secrets
from contextlib import contextmanager
from pathlib import Path

from tests.drills.kubernetes_api import serving
from tests.drills.kubernetes_manifests import named, pod
from tests.support import free_port

HEAD, WORKER = "127.0.0.2", "127.0.0.3"  # A joining node would swap 127.0.0.1 for an outward one.


class RayCluster:
    """The standing cluster of the API server, whose spec is also the RayJob's."""

    def __init__(self, node):
        self._node, self._spec = node, named("RayCluster", "ray")["spec"]
        self._gcs_port, self._dashboard_port = free_port(), free_port()
        self._gcs = f"{HEAD}:{self._gcs_port}"
        self.url = f"http://127.0.0.1:{self._dashboard_port}"
        self._added = {
            "RAY_AUTH_MODE": self._spec["authOptions"]["mode"],
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            # These choose loopback addresses, and let the nodes stop at once.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "GLOO_SOCKET_IFNAME": "lo",
            "NCCL_SOCKET_IFNAME": "lo",
            "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
            "RAY_worker_niceness": "0",
        }

    def container(self, app, name):
        options = self._node.container(app, name)[2]
        options["env"] |= self._added
        return options

    def wanted_workers(self):
        return self._node.api.get("raycluster", "ray")["spec"]["workerGroupSpecs"][0]["replicas"]

    @contextmanager
    def head(self):
        labels = {"cluster": "ray", "node-type": "head", "group": "headgroup"}
        head = pod("ray-head", **{f"ray.io/{key}": value for key, value in labels.items()})
        self._node.api.kubectl("create", "--filename=-", given=head)

        options = self.container("ray-head", "ray")
        Path(options["env"]["HOME"], "ray_bootstrap_config.yaml").write_text("{}")  # The image's.
        options["env"] |= {
            "MLFLOW_TRACKING_URI": self._node.mlflow_url,
            "RAY_CLOUD_INSTANCE_ID": "ray-head",
            "RAY_NODE_TYPE_NAME": "headgroup",
            "RAY_enable_autoscaler_v2": "true",
        }
        flags = ["--head", "--no-monitor", f"--node-ip-address={HEAD}"]
        flags += [f"--temp-dir={self._node.folder}/ray"]
        flags += [f"--port={self._gcs_port}", f"--dashboard-port={self._dashboard_port}"]
        with self._start("head", self._spec["headGroupSpec"], flags, options):
            yield

    def worker(self):
        [group] = self._spec["workerGroupSpecs"]
        limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
        flags = [f"--address={self._gcs}", f"--node-ip-address={WORKER}"]
        flags += [f"--num-cpus={limits['cpu']}", f"--num-gpus={limits['nvidia.com/gpu']}"]
        options = self.container("ray-worker", "ray")
        options["env"]["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"  # Or it may not join.
        return self._start("worker", group, flags, options)

    def autoscaler(self):
        api, options = self._node.api, self.container("ray-head", "autoscaler")
        options["env"] |= {
            "KUBERAY_CRD_VER": "v1",
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT_HTTPS": str(api.port),
            "RAY_HEAD_POD_NAME": "ray-head",
            "RAY_KUBERAY_CA_CERT_PATH": str(api.certificate),
            "RAY_KUBERAY_CLIENT_CERT_PATH": str(api.certificate),
            "RAY_KUBERAY_CLIENT_KEY_PATH": str(api.key),
        }
        command = ["ray", "kuberay-autoscaler", f"--gcs-address={self._gcs}"]
        command += ["--cluster-name=ray", "--cluster-namespace=cyclesweep"]
        log = self._node.folder / "autoscaler.log"
        return serving(
            command, log, lambda: "Starting the autoscaler" in log.read_text(), **options
        )

    def _start(self, name, group, flags, options):
        command = [
            "ray",
            "start",
            "--block",
            f"--dashboard-agent-listen-port={free_port()}",
            *flags,
        ]
        command += [f"--{key}={value}" for key, value in group["rayStartParams"].items()]
        log = self._node.folder / f"{name}.log"
        return serving(command, log, lambda: "runtime started" in log.read_text(), **options)
