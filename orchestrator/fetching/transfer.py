"""Fetching one large file over HTTP, so that it appears whole and an interruption loses nothing."""

import os
import re
from pathlib import Path

import requests

from orchestrator.console import say
from orchestrator.errors import SweepError
from orchestrator.fetching.disk import CHUNK_BYTES, byte_progress, require_space

TIMEOUT_S = 60


def fetch(url: str, path: Path) -> None:
    """A broken connection is opened again for as long as each attempt gets further."""
    say("Download", url)
    path.parent.mkdir(parents=True, exist_ok=True)
    part, furthest = _Part(path), 0
    while True:
        try:
            if part.extend(url):
                break
        except requests.RequestException as error:
            if part.size <= furthest:
                raise _failed(url, path, _reason(error)) from None
            furthest = part.size
    part.publish()


class _Part:
    """The bytes so far, beside a note of which version of the file they are from."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._bytes = path.with_name(f".{path.name}.part")
        self._version = path.with_name(f".{path.name}.version")

    @property
    def size(self) -> int:
        return self._bytes.stat().st_size if self._bytes.exists() else 0

    def extend(self, url: str) -> bool:
        """Fetch the rest. Returns False if the bytes so far had to be dropped instead."""
        # Asking for the last byte again keeps the range valid when nothing else is left.
        start = max(0, self.size - 1) if self._version.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_S) as response:
            if start and response.status_code == requests.codes.requested_range_not_satisfiable:
                return self._drop()
            response.raise_for_status()
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise _failed(url, self._path, "the server sent a web page in its place")
            first, total = _extent(response)
            validators = [response.headers.get(name) for name in ("ETag", "Last-Modified")]
            version = repr([url, total, *validators])
            if first and not start:
                raise _failed(url, self._path, "the server left out the start of the file")
            if first and (first != start or self._version.read_text() != version):
                return self._drop()
            self._write(response, first, total, version)
        if total is not None and self.size != total:
            raise requests.ConnectionError(f"it ended after {self.size:,} of {total:,} bytes")
        return True

    def publish(self) -> None:
        if not self._path.exists():  # It may have appeared during a long download.
            self._bytes.rename(self._path)
        self._drop()

    def _write(
        self, response: requests.Response, first: int, total: int | None, version: str
    ) -> None:
        require_space(self._path, (total or 0) - self.size)
        with self._bytes.open("ab") as file, byte_progress(self._path.name, total) as show:
            file.truncate(first)
            self._version.write_text(version)
            show(first)
            for chunk in response.iter_content(CHUNK_BYTES):
                show(file.write(chunk))
            file.flush()
            os.fsync(file.fileno())

    def _drop(self) -> bool:
        self._bytes.unlink(missing_ok=True)
        self._version.unlink(missing_ok=True)
        return False


def _extent(response: requests.Response) -> tuple[int, int | None]:
    """Where in the file the answer starts, and the file's size if the server gives it."""
    if found := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", "")):
        return int(found[1]), int(found[2])
    if response.status_code != requests.codes.ok:
        raise requests.HTTPError(response=response)
    length = response.headers.get("Content-Length", "")
    return 0, int(length) if length.isdecimal() else None


def _reason(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    return f"the connection failed ({error})"


def _failed(url: str, path: Path, reason: str) -> SweepError:
    return SweepError(
        f"Cannot download {url}: {reason}. The same command continues from here. "
        f"Or get the file another way, and save it as {path}."
    )
