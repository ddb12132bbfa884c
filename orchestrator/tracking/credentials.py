"""Keeping MLflow's passwords and tokens out of text that is shown or stored."""

import os
import re
from base64 import b64encode
from urllib.parse import quote, quote_plus, unquote, unquote_plus

_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_OPTION = r"(?i)(?:pass|pwd|secret|token|key)\w*=([^{ends}]+)"


def without_credentials(text: str, *uris: str) -> str:
    """Hides any address's login, and the secrets in `uris` and in MLflow's variables."""
    variable = os.environ.get
    login = variable("MLFLOW_TRACKING_USERNAME", ""), variable("MLFLOW_TRACKING_PASSWORD", "")
    secrets = {
        *_of_login(*login),
        variable("MLFLOW_TRACKING_TOKEN", "").strip(),
        *(s for uri in (variable("MLFLOW_TRACKING_URI", ""), *uris) for s in _of_uri(uri)),
    }
    spellings = {
        spelling
        for secret in secrets - {""}
        for spelling in (secret, repr(secret)[1:-1], quote(secret, safe=""), quote_plus(secret))
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        text = text.replace(spelling, "***")
    return _LOGIN.sub("", text)


def _of_login(user: str, password: str) -> list[str]:
    """The password, and how it travels in a header."""
    return [password, b64encode(os.fsencode(f"{user}:{password}")).decode()] if password else []


def _of_uri(uri: str) -> list[str]:
    user, _, password = uri.partition("://")[2].rpartition("@")[0].partition(":")
    query = uri.partition("?")[2]
    options = re.findall(_OPTION.format(ends="&"), query)
    in_odbc_string = re.findall(_OPTION.format(ends="&;"), unquote_plus(query))
    return [
        password,
        *_of_login(unquote(user), unquote(password)),
        *options,
        *map(unquote_plus, options),
        *in_odbc_string,
    ]
