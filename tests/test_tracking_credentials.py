"""Reading MLflow's address, and keeping its secrets out of text."""

from base64 import b64encode
from urllib.parse import quote

import pytest

from orchestrator.record.home import Home
from orchestrator.tracking.credentials import without_credentials
from orchestrator.tracking.destination import Destination
from trainables.errors import InputError

DATABASE = "postgresql+psycopg://db:5432/runs"


@pytest.mark.parametrize(
    ("uri", "address"),
    [
        ("http://me:SEC@RET@host:5000/", "http://host:5000"),
        ("https://me:SEC: 'é\\@ RET@[::1]/prefix#/experiments/1", "https://[::1]/prefix"),
        ("http://me:SEC%2F%3FRET@host", "http://host"),
        ("postgresql+psycopg://me:SEC@RET@db:5432/runs", DATABASE),
        (f"{DATABASE}?user=me&password=SEC%26RET&sslmode=require", DATABASE),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3DSECRET%3BServer%3Ddb", "mssql+pyodbc://"),
    ],
)
def test_no_part_of_a_password_is_shown(uri, address, tmp_path):
    destination = Destination.choose(uri, Home(tmp_path))
    assert str(destination) == address
    shown = [repr(destination), destination.ui_command, destination.runs_page("1", "trial")]
    shown += [destination.without_credentials(text) for text in (uri, repr(uri), destination.uri)]
    assert "SEC" not in str(shown)
    assert "RET" not in str(shown)


@pytest.mark.parametrize(
    ("uri", "remedy"),
    [
        ("http://me:SEC/RET@host", "%2F"),
        ("http://me:123?SEC=RET@host", "%3F"),
        ("http://me:123#SECRET@host", "%23"),
        ("http://me:SECRET@host/user/me@lab.org/", "%40"),
        (f"{DATABASE}?password=SEC@RET", "%40"),
        ("me:SECRET@host:5000", "http://HOST:PORT"),
        ("http://me:SECRET", "http://HOST:PORT"),
        ("http://me:SECRET@", "http://HOST:PORT"),
        ("http://host?token=SECRET", "MLFLOW_TRACKING_TOKEN"),
        ("sqlite:////", "sqlite:////PATH/mlflow.db"),
    ],
)
def test_an_unusable_address_is_refused_without_its_password(uri, remedy, tmp_path):
    with pytest.raises(InputError, match=remedy) as refusal:
        Destination.choose(uri, Home(tmp_path))
    assert "SEC" not in str(refusal.value)
    assert "RET" not in str(refusal.value)


def test_the_variables_secrets_are_hidden_in_each_spelling(monkeypatch):
    password = "pass\\word /é"
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "me")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "t0ken\n")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:other@host")
    header = b64encode(f"me:{password}".encode()).decode()
    text = f"{password} {password!r} {quote(password, safe='')} {header} t0ken other s3://a:b@c"
    assert without_credentials(text) == "*** '***' *** *** *** *** s3://c"
