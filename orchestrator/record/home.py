"""The folder that holds everything cyclesweep writes."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

from trainables.data.prepared import Dataset
from trainables.errors import InputError, unknown
from trainables.files import draft_folder, publish


def in_ray_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def lasting_path(path: Path) -> Path:
    """An absolute path for results. A job's working directory is deleted when the job ends."""
    path = expanded(path)
    if in_ray_job() and not path.is_absolute():
        raise InputError(
            f"{path} is relative, and a Ray job's working directory may be temporary, so results "
            "would be lost. Give an absolute path."
        )
    return path.resolve()


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> Self:
        home = lasting_path(path or Path(os.environ.get("CYCLESWEEP_HOME") or "~/cyclesweep"))
        try:
            TemporaryFile(dir=next(p for p in (home, *home.parents) if p.exists())).close()
        except OSError as error:
            raise InputError(
                f"Cannot write to {home}: {error.strerror}. Choose another folder with --home."
            ) from None
        return cls(home)

    @property
    def prepared(self) -> Path:
        return self.path / "prepared"

    def data(self, sweep: str, given: Path | None) -> Path:
        return expanded(given).resolve() if given else self.path / "data" / sweep

    def demo_data(self, sweep: str, dataset: Dataset[Any]) -> Path:
        """The sweep's synthetic dataset, generated on first use."""
        folder = self.path / "demo" / sweep
        if not folder.exists():
            with draft_folder(folder.parent) as draft:
                dataset.write_demo(draft)
                publish(draft, folder)
        return folder

    def run(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.+=-]{0,79}", name):
            raise InputError(
                f"{name!r} cannot name a run. Use at most 80 letters, digits and the signs "
                "_ . + = -, and start with a letter or digit."
            )
        return self.path / "sweeps" / name


def find_run(text: str, home: Path | None) -> Path:
    """The folder of a run that is given by its name or its path."""
    if os.sep in text or text in (os.curdir, os.pardir):
        return expanded(Path(text)).resolve()
    if (folder := Home.at(home).run(text)).is_dir():
        return folder.resolve()
    known = sorted(path.parent.name for path in folder.parent.glob("*/run.json"))
    cause = unknown("run", text, known) if known else f"{folder.parent} has no runs."
    raise InputError(f"{cause} For a run elsewhere, give --home or the path of its folder.")


def expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise InputError(f"{path} starts with an unknown user's home. Write it in full.") from None
