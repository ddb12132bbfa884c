"""Which MLflow store a sweep reports to."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlencode

from orchestrator.home import Home, lasting_path
from trainables.errors import InputError

_SQLITE = "sqlite:///"


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


@dataclass(frozen=True)
class Destination:
    uri: str
    home: Home

    @classmethod
    def choose(cls, given: str | None, home: Home) -> Self:
        uri = given or os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}{home.path}/mlflow.db"
        if not re.match(r"(https?|postgresql|mysql|mssql)(\+\w+)?://|sqlite:///", uri):
            raise InputError(
                f"MLflow cannot track to {without_credentials(uri)!r}. "
                "Give a server as http://HOST:PORT, or a file as sqlite:////PATH/mlflow.db."
            )
        if uri.startswith(_SQLITE):
            uri = f"{_SQLITE}{lasting_path(Path(uri.removeprefix(_SQLITE)))}"
        return cls(uri, home)

    def __str__(self) -> str:
        return without_credentials(self.uri)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith("http")

    @property
    def artifact_location(self) -> str | None:
        """Without a server, MLflow would put artifacts into the working directory."""
        return None if self.is_server else (self.home.path / "mlflow-artifacts").as_uri()

    @property
    def ui_command(self) -> str | None:
        if self.is_server:
            return None
        command = [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", str(self)]
        return f"MLFLOW_DISABLE_TELEMETRY=true {shlex.join(command)}"

    def runs_page(self, experiment_id: str, kind: str) -> str:
        """The runs of a kind as a flat table, best first. The UI opens on an empty tracing page."""
        view = {
            "workflowType": "machine_learning",
            "searchFilter": f"tags.kind='{kind}'",
            "orderByKey": "metrics.`score`",
        }
        server = str(self).rstrip("/") if self.is_server else "http://127.0.0.1:5000"
        return f"{server}/#/experiments/{experiment_id}/runs?{urlencode(view)}"
