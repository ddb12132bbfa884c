"""A real kube-apiserver on loopback. It has no nodes and no controllers, so no pod ever starts."""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager

from tests.support import ROOT, free_port, run, wait_until


@contextmanager
def serving(command, log, is_ready, **options):
    """Run a server until the block ends. If it exits before it is ready, show its log."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        wait_until(lambda: process.poll() is not None or is_ready())
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.terminate()
        process.wait(timeout=120)


def succeeds(command, **options):
    return subprocess.run(command, capture_output=True, **options).returncode == 0


class ApiServer:
    def __init__(self, folder):
        self.port, self._folder = free_port(), folder
        # One certificate serves as the server's, the administrator's and their authority.
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        self._environment = {**os.environ, "HOME": str(folder), "KUBECONFIG": f"{folder}/config"}

    def __enter__(self):
        self._write_credentials()
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd = ["etcd", f"--data-dir={self._folder}/etcd", f"--listen-peer-urls={peers}"]
        etcd += [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
        server = [
            "kube-apiserver",
            f"--etcd-servers={clients}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            f"--client-ca-file={self.certificate}",
            f"--service-account-key-file={self.key}",
            f"--service-account-signing-key-file={self.key}",
            "--service-account-issuer=drills",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--disable-admission-plugins=ServiceAccount",  # No controller makes the default one.
        ]
        with ExitStack() as stack:
            stack.enter_context(serving(etcd, self._folder / "etcd.log", lambda: True))
            stack.enter_context(serving(server, self._folder / "server.log", self._is_ready))
            self._servers = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._servers.close()

    def kubectl(self, *arguments, given=None, status=0):
        command = ["kubectl", "--namespace=cyclesweep", *arguments]
        return run(command, status, input=json.dumps(given), env=self._environment)

    def get(self, kind, name):
        return json.loads(self.kubectl("get", kind, name, "--output=json"))

    def shell(self, script):
        return run(["bash", "-ec", script], cwd=ROOT, env=self._environment)

    def _is_ready(self):
        return succeeds(["kubectl", "get", "--raw=/readyz"], env=self._environment)

    def _write_credentials(self):
        self.shell(f"""
            openssl req -x509 -newkey rsa:2048 -nodes -keyout {self.key} -out {self.certificate} \
              -subj /O=system:masters/CN=drills -addext subjectAltName=IP:127.0.0.1
            kubectl config set-cluster drills --server=https://127.0.0.1:{self.port} \
              --certificate-authority={self.certificate}
            kubectl config set-credentials drills --client-key={self.key} \
              --client-certificate={self.certificate}
            kubectl config set-context drills --cluster=drills --user=drills
            kubectl config use-context drills
        """)
