"""Which MLflow store a sweep reports to."""

import os
import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote, urlencode

from orchestrator.record.home import Home, lasting_path
from orchestrator.tracking.credentials import without_credentials
from trainables.errors import InputError

_SQLITE = "sqlite:///"
_ADDRESS = re.compile(
    r"(?P<scheme>[\w+]+)://(?:(?P<login>[^/?#]*)@)?(?P<host>(?:[\w.-]*|\[[\w:.]+\])(?::\d+)?)"
    r"(?P<path>/[^?#@]*)?(?P<query>\?[^#@]*)?(?:#[^@]*)?"
)
_FORMS = "Give a server as http://HOST:PORT, or a file as sqlite:////PATH/mlflow.db."
LOGIN_ADVICE = (
    "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
)
_MLFLOW_SETTINGS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # Else a server that is down blocks for minutes.
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # Its own messages could show a password.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def configure_mlflow() -> None:
    for name, value in _MLFLOW_SETTINGS.items():
        os.environ.setdefault(name, value)


def sqlite_uri(file: Path) -> str:
    return _SQLITE + re.sub("[%?#]", lambda sign: quote(sign[0]), str(file))


@dataclass(frozen=True)
class Destination:
    """The user's text and MLflow's `uri` may hold a password. `file` is a SQLite store's."""

    given: str = field(repr=False)
    uri: str = field(repr=False)
    address: str
    home: Home
    file: Path | None = None

    @classmethod
    def choose(cls, given: str | None, home: Home) -> Self:
        uri = (given or os.environ.get("MLFLOW_TRACKING_URI", "")).strip()
        if uri and not uri.startswith(_SQLITE):
            return cls(uri, *_remote(uri), home)
        path, mark, query = uri.removeprefix(_SQLITE).partition("?")
        file = lasting_path(Path(unquote(path))) if uri else home.path / "mlflow.db"
        if file.is_dir():
            raise InputError(f"MLflow cannot track to the folder {file}. {_FORMS}")
        return cls(uri, sqlite_uri(file) + mark + query, sqlite_uri(file), home, file)

    def __str__(self) -> str:
        return self.address

    def without_credentials(self, text: str) -> str:
        return without_credentials(text, self.given, self.uri)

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
        command = [sys.executable, "-m", "mlflow", "ui", "--backend-store-uri", self.address]
        return f"MLFLOW_DISABLE_TELEMETRY=true {shlex.join(command)}"

    def runs_page(self, experiment_id: str, kind: str) -> str:
        """The runs of a kind as a flat table, best first. The UI opens on an empty tracing page."""
        view = {
            "workflowType": "machine_learning",
            "searchFilter": f"tags.kind='{kind}'",
            "orderByKey": "metrics.`score`",
        }
        server = self.address if self.is_server else "http://127.0.0.1:5000"
        return f"{server}/#/experiments/{experiment_id}/runs?{urlencode(view)}"


def _remote(uri: str) -> tuple[str, str]:
    """The URI of a server or a database, and the part of it that may be shown."""
    if not (parts := _ADDRESS.fullmatch(uri)):  # Any part of it might be a password.
        raise InputError(
            f"The MLflow address cannot be read. {_FORMS} In a password, write / ? # as "
            "%2F %3F %23, and after the host, write @ as %40."
        )
    scheme, login, host, path, query = parts.groups(default="")
    place = host + path.rstrip("/")
    address, is_server = f"{scheme}://{place}", scheme in ("http", "https")
    if not (host if is_server else re.fullmatch(r"(postgresql|mysql|mssql)(\+\w+)?", scheme)):
        raise InputError(f"MLflow cannot track to {address!r}. {_FORMS}")
    if is_server and query:
        raise InputError(f"The MLflow server {address} takes nothing after a ?. {LOGIN_ADVICE}")
    words = [unquote(word) for word in login.split(":", 1)]
    if is_server:  # `requests` sends a URI's login as Latin-1, and the server reads it as UTF-8.
        words = [os.fsencode(word).decode("latin-1") for word in words]
    login = ":".join(quote(word, safe="") for word in words) + "@" if login else ""
    return f"{scheme}://{login}{place}{query}", address
