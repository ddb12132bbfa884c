"""A Ray cluster of several nodes on this machine. Each is a set of namespaces with no route out."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.support import run, wait_until

RAY = Path(sys.executable).with_name("ray")
HEAD_ADDRESS = "10.77.0.1:6379"


class Node:
    """Its first process is that of a process namespace, so killing it kills all the node's."""

    def __init__(self, name, variables):
        self.name, self.variables = name, variables
        namespaces = ["--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._holder = subprocess.Popen(["unshare", *namespaces, "sh", "-c", "sleep infinity; :"])
        [self._first] = wait_until(psutil.Process(self._holder.pid).children)
        wait_until(self._first.children)
        self.pid = self._first.pid
        self.run(f"hostname {name} && ip link set lo up")

    def inside(self, *command):
        enter = ["nsenter", f"--target={self.pid}", "--net", "--uts", "--pid", "--mount", "--wd"]
        return [*enter, *command]

    def run(self, script):
        return run(self.inside("sh", "-c", script), env=self.variables)

    def destroy(self):
        self._holder.kill()
        self._holder.wait()


class Cluster(ExitStack):
    """The head has no CPUs to give, as on Kubernetes. Each other node has one."""

    def __init__(self, folder, **variables):
        super().__init__()
        self._folder, self._num_nodes = folder, 1
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.variables = {
            **os.environ,
            **variables,
            "HOME": str(folder),
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "none",
            "RAY_health_check_period_ms": "1000",  # To find a lost node sooner.
            "RAY_health_check_initial_delay_ms": "1000",
            "RAY_worker_maximum_startup_concurrency": "16",
        }

    def __enter__(self):
        temp = tempfile.mkdtemp()  # Ray's socket paths must be short.
        self.callback(shutil.rmtree, temp, ignore_errors=True)
        self.head = self._node("head")
        self.head.run("ip link add hub type bridge && ip addr add 10.77.0.1/24 dev hub")
        self.head.run("ip link set hub up")
        options = f"--head --include-dashboard=false --temp-dir={temp} --num-cpus=0"
        self._start_ray(self.head, options, "10.77.0.1")
        return self

    @property
    def environment(self):
        return {**self.variables, "RAY_ADDRESS": HEAD_ADDRESS}

    def add(self, name, before_ray="true"):
        node, self._num_nodes = self._node(name), self._num_nodes + 1
        address = f"10.77.0.{self._num_nodes}"
        link = f"ip link add {name} netns {self.head.pid} type veth peer eth0 netns {node.pid}"
        run(link.split())
        self.head.run(f"ip link set {name} master hub up")
        node.run(f"ip addr add {address}/24 dev eth0 && ip link set eth0 up && {before_ray}")
        self._start_ray(node, f"--address={HEAD_ADDRESS} --num-cpus=1", address)
        return node

    def _node(self, name):
        node = Node(name, self.variables)
        self.callback(node.destroy)
        return node

    def _start_ray(self, node, options, address):
        log = self._folder / f"{node.name}.log"
        options += f" --node-ip-address={address} --num-gpus=0 --object-store-memory=100000000"
        node.run(f"{RAY} start {options} > {log} 2>&1 || (cat {log}; false)")
