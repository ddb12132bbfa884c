"""Saying in one line why MLflow cannot be written to."""

import sqlite3

from orchestrator.tracking.destination import LOGIN_ADVICE, Destination

_MAX_LENGTH = 300
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")


def explain(error: BaseException, destination: Destination, experiment: str) -> str:
    code = getattr(error, "error_code", None)
    if code in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED"):
        return f"the login is missing or wrong. {LOGIN_ADVICE}"
    if code == "PERMISSION_DENIED" and "Host header" in str(error):
        return "the server refuses this host name. Add it to the server's --allowed-hosts."
    if code == "PERMISSION_DENIED":
        return f"this user may not edit the experiment {experiment!r}. Ask its owner for that."
    while cause := error.__cause__ or error.__context__:  # The outer ones only repeat it.
        error = cause
    if isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorname", "") in _DAMAGED:
        return f"{destination.file} is damaged. Move it away, and a new one is made."
    text = destination.without_credentials(str(error)).strip().partition("\n")[0]
    return f"{text[:_MAX_LENGTH].rstrip('.') or type(error).__name__}."
