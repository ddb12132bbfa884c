"""cyclesweep as a user gets it: from a wheel or a git URL, far from the checkout."""

import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support import EXAMPLE, ROOT, Head, contents, run, summary_of, wait_until

PACKAGES = ("orchestrator", "search_spaces", "trainables")
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """What a build reads of the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package, ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def python(source, tmp_path_factory):
    """Of an environment with the wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=source)
    return install(next(folder.glob("*.whl")), folder / "venv")


@pytest.fixture(autouse=True)
def _far_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)


def packages_of(python):
    return next(python.parent.parent.glob("lib/*/site-packages"))


def install(what, folder):
    """A folder that a .pth file names has its own ignored, and so the editable install."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    (packages_of(python) / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    run([*PIP, "--python", python, "install", "--no-compile", "--ignore-installed", *OFFLINE, what])
    (folder / "bin" / "ray").write_text(f"#!{python}\nfrom ray.scripts.scripts import main\nmain()")
    (folder / "bin" / "ray").chmod(0o755)
    return python


def check_is_whole(python, source):
    found = run([python, "-B", "-c", "import trainables; print(trainables.__file__)"]).strip()
    assert Path(found).is_relative_to(packages_of(python))
    for package in PACKAGES:
        installed = contents(packages_of(python) / package)
        files = {name: data for name, data in installed.items() if "__pycache__" not in name}
        assert files == contents(source / package)


def test_a_git_url_installs_every_file_and_the_command(source, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        run([*git, *words])
    python = install(f"git+{source.as_uri()}", tmp_path / "venv")
    check_is_whole(python, source)
    said = run([python.with_name("cyclesweep"), "sweep", "epik"], status=2)
    assert "Did you mean epic" in said


def test_the_wheel_runs_the_example_as_a_job_whose_file_is_gone(python, source, tmp_path):
    check_is_whole(python, source)
    file = Path(shutil.copy(EXAMPLE, tmp_path))
    command = ["python", "-m", "orchestrator.sweep", file, "--demo", "--trials=2", "--seeds=1"]
    with Head(tmp_path, python=python) as head:
        folder = head.home / "sweeps" / "my_sweep-demo"
        with subprocess.Popen(
            head.job("submit", "--", *command, "--parallel=1"),
            env=head.job_environment,
            stdout=subprocess.PIPE,
            text=True,
        ) as job:
            wait_until(lambda: (folder / "code" / file.name).exists() or job.poll() is not None)
            file.unlink()
            said = job.communicate(timeout=900)[0]
    assert job.returncode == 0, said
    assert "embedded" not in said
    assert str(python) in said
    summary = summary_of(folder)
    assert (sum(summary["trials"].values()), summary["trials"]["failed"]) == (2, 0)
    assert summary["test"] > summary["refits"]["test"]["baselines"]["class_prior"] + 20
    assert (folder / "code" / file.name).read_text() == EXAMPLE.read_text()
    assert "lambda_sparse" in (folder / "report.html").read_text()


def test_a_dry_run_takes_a_step_and_leaves_no_run(python, tmp_path):
    command = [python.with_name("cyclesweep"), "sweep", EXAMPLE, "--demo", "--dry-run"]
    said = run([*command, "--home", tmp_path / "home"])
    assert "12 trial(s) and up to 6 refit(s)" in said
    assert "found no fault" in said
    assert sorted(path.name for path in (tmp_path / "home").iterdir()) == ["demo", "prepared"]
