"""Saving a chain as a folder that is also an MLflow model, with its code and requirements.

MLflow's `save_model` would cost a worker seconds of imports, so its few files are written here.
They are JSON, which is YAML too.
"""

import ast
import io
import json
import platform
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import torch

from trainables.files import draft_folder, publish
from trainables.inference.model import columns_of
from trainables.inference.observer import Observer, observer_of
from trainables.inference.saving import save_chain
from trainables.own_code import OwnCode, imported_modules
from trainables.rounds import Trained

CODE_FILE = "code.zip"

_PACKAGES = ("orchestrator", "search_spaces", "trainables")
_REQUIREMENTS = "av filelock lmdb mlflow numpy pandas pyarrow pydantic safetensors torch"
_FOR_SWEEP_FILES = "optuna psutil rich typer"  # One may import the function that runs it.
_TYPES = {str: "string", int: "long", float: "double"}
_JSON_TYPES = {"integer": "long", "number": "double"}
_FORMS: dict[str, dict[str, Any]] = {
    "features": {"type": "array", "items": {"type": "array", "items": {"type": "double"}}},
    "labels": {"type": "array", "items": {"type": "string"}},
    "video": {"type": "binary"},
}


def save_model(chain: Trained, folder: Path) -> None:
    with draft_folder(folder.parent) as draft:
        card = save_chain(chain, draft)
        observer = observer_of(card, chain.setup.settings, draft, torch.device("cpu"))
        pins = _pins("video" in observer.forms, chain.setup.code if card.own_file else None)
        python = platform.python_version()
        conda = [f"python={python}", "pip", {"pip": pins}]
        documents = {
            "MLmodel": {"flavors": _flavors(python), "signature": _signature(observer)},
            "python_env.yaml": {"python": python, "dependencies": ["-r requirements.txt"]},
            "conda.yaml": {"name": "model", "channels": ["conda-forge"], "dependencies": conda},
        }
        for name, document in documents.items():
            (draft / name).write_text(json.dumps(document, indent=2))
        (draft / "requirements.txt").write_text("".join(f"{pin}\n" for pin in pins))
        (draft / CODE_FILE).write_bytes(_code())
        card.seal(draft)
        publish(draft, folder)


def _pins(reads_video: bool, code: OwnCode | None) -> list[str]:
    names = {*_REQUIREMENTS.split(), *["transformers"] * reads_video}
    if code:
        providers, trees = packages_distributions(), map(ast.parse, code.texts.values())
        tops = {name.partition(".")[0] for tree in trees for name in imported_modules(tree)}
        tops -= {*_PACKAGES, *code.texts}
        names |= {*_FOR_SWEEP_FILES.split(), *(n for top in tops for n in providers.get(top, []))}
    # A local version, such as torch's +cpu, is on no public index.
    return [f"{name}=={version(name).partition('+')[0]}" for name in sorted(names)]


def _flavors(python: str) -> dict[str, Any]:
    return {
        "python_function": {
            "loader_module": "orchestrator.model.serving",
            "code": CODE_FILE,
            "python_version": python,
            "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        }
    }


def _signature(observer: Observer[Any, Any]) -> dict[str, str]:
    """A row holds a recording in one of the model's forms, and any part of a question."""
    inputs = [{"name": f, **_FORMS[f], "required": not observer.forms[1:]} for f in observer.forms]
    inputs.append({"name": "id", "type": "string", "required": False})
    for name, schema in observer.question.model_json_schema()["properties"].items():
        kind = _JSON_TYPES[schema.get("anyOf", [schema])[0]["type"]]
        inputs.append({"name": name, "type": kind, "required": False})
    outputs = [{"name": name, "type": _TYPES[kind]} for name, kind in columns_of(observer).items()]
    return {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs)}


@cache
def _code() -> bytes:
    """Python imports from a zip, and one file is one request. It holds no times."""
    root, content = Path(__file__).parents[2], io.BytesIO()
    with ZipFile(content, "w") as archive:
        for path in sorted(path for name in _PACKAGES for path in (root / name).rglob("*.py")):
            entry = ZipInfo(path.relative_to(root).as_posix())
            archive.writestr(entry, path.read_bytes(), ZIP_DEFLATED, compresslevel=1)
    return content.getvalue()
