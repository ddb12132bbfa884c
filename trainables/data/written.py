"""Writing into a user's folder. A ledger there says which files are ours to replace or remove."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pydantic import Field

from trainables.data.drafts import held_draft, remove_abandoned
from trainables.data.formats import Versioned
from trainables.data.sealed import content_digest
from trainables.data.text import read_text
from trainables.errors import InputError
from trainables.files import publish, replace_text

LEDGER_FILE = ".cyclesweep.json"

Writer = Callable[[Path], object]


class _Ledger(Versioned):
    whole: bool = True
    contents: dict[str, list[str]] = Field(default_factory=dict)
    """Each file's digest. While the folder is not `whole`, a file may have any of several."""

    def wrote(self, folder: Path, name: str) -> bool:
        path = folder / name
        is_plain = path.is_file() and not path.is_symlink()
        return name in self.contents and is_plain and content_digest(path) in self.contents[name]


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse if writing these files would replace one that somebody else wrote or edited."""
    ledger = _read(folder)
    for name in names:
        path = folder / name
        if os.path.lexists(path) and not ledger.wrote(folder, name):
            cause = "has been edited" if name in ledger.contents else "is not from this command"
            raise InputError(
                f"{path} {cause}, and would be replaced. Move it, or give another --data folder."
            )
        parent = next(parent for parent in path.parents if os.path.lexists(parent))
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(f"{parent} is not a writable folder. Give another --data folder.")


def check_whole(folder: Path) -> None:
    if not _read(folder).whole:
        raise InputError(f"{folder} is half updated. Run `prepare --videos` again to finish it.")


def write_folder(folder: Path, writers: Mapping[str, Writer]) -> None:
    """Make these the folder's only files of ours. Files that do not change are not touched.

    A new folder appears whole. An old one may hold the user's files, so it is never moved:
    finished files are renamed into it, and `check_whole` refuses it meanwhile.
    """
    try:
        remove_abandoned(parent := folder if folder.exists() else folder.parent)
        with held_draft(parent) as draft:
            for name, write in writers.items():
                (draft / name).parent.mkdir(exist_ok=True)
                write(draft / name)
            ledger = _Ledger(contents={name: [content_digest(draft / name)] for name in writers})
            if folder.exists():
                _update(folder, draft, ledger)
            else:
                _write(draft, ledger)
                publish(draft, folder)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder}: {error.strerror}. Correct that, or give another --data folder."
        ) from None


def _update(folder: Path, draft: Path, new: _Ledger) -> None:
    check_free(folder, new.contents)
    old = _read(folder)
    if old == new and all((folder / name).exists() for name in new.contents):
        return
    names = old.contents | new.contents
    either = {name: old.contents.get(name, []) + new.contents.get(name, []) for name in names}
    _write(folder, _Ledger(whole=False, contents=either))
    for name in old.contents.keys() - new.contents.keys():
        if old.wrote(folder, name):
            (folder / name).unlink()
    for name in new.contents:
        if not new.wrote(folder, name):
            (folder / name).parent.mkdir(exist_ok=True)
            (draft / name).replace(folder / name)
    _write(folder, new)


def _read(folder: Path) -> _Ledger:
    if not (path := folder / LEDGER_FILE).exists():
        return _Ledger()
    if not (ledger := _Ledger.parse(read_text(path), path)):
        raise InputError(f"{path} is damaged. Prepare the videos into another folder.")
    return ledger


def _write(folder: Path, ledger: _Ledger) -> None:
    replace_text(folder / LEDGER_FILE, ledger.model_dump_json(indent=1))
