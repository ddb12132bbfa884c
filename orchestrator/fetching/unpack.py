"""Taking some files and folders out of a zip. Each appears whole, and inside the data folder."""

import stat
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from orchestrator.fetching.disk import CHUNK_BYTES, byte_progress, require_space
from trainables.errors import InputError
from trainables.files import draft_folder, publish, remove_drafts


def is_vacant(path: Path) -> bool:
    """Whether nothing of the user's is there."""
    return not path.is_symlink() and (
        not path.exists() or (path.is_dir() and not any(path.iterdir()))
    )


def unpack(file: Path, inside: str, paths: Sequence[str], folder: Path) -> None:
    """Copy `paths` from the zip's folder `inside` to `folder`."""
    remove_drafts(folder)
    try:
        with ZipFile(file) as archive:
            members = {path: _members(archive, inside, path) for path in paths}
            size = sum(member.file_size for found in members.values() for member in found.values())
            require_space(folder, size)
            with byte_progress(f"unpacking {file.name}", size) as show:
                for path, found in members.items():
                    with draft_folder(folder) as draft:
                        for name, member in found.items():
                            _copy(archive, member, draft / name, show)
                        (folder / path).parent.mkdir(parents=True, exist_ok=True)
                        if is_vacant(folder / path):
                            publish(draft / path, folder / path)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _refused(file, f"is damaged: {error}") from None


def _members(archive: ZipFile, inside: str, path: str) -> dict[str, ZipInfo]:
    """The files at or below `path`, by their place in the data folder."""
    wanted = f"/{PurePosixPath(inside, path)}/"
    members: dict[str, ZipInfo] = {}
    for member in archive.infolist():
        before, found, below = f"/{member.filename}/".partition(wanted)
        if not found or member.is_dir() or "__MACOSX" in before:
            continue
        name = PurePosixPath(path, *below.split("/"))
        if ".." in name.parts or "\\" in below or stat.S_ISLNK(member.external_attr >> 16):
            raise _refused(archive.filename, f"has {member.filename}, which may lead elsewhere")
        if members.setdefault(str(name), member) is not member:
            raise _refused(archive.filename, f"has {name} twice")
    if not members:
        raise _refused(archive.filename, f"has no {wanted.strip('/')}")
    return members


def _copy(archive: ZipFile, member: ZipInfo, path: Path, show: Callable[[int], None]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as source, path.open("wb") as target:
        while chunk := source.read(CHUNK_BYTES):
            show(target.write(chunk))


def _refused(file: Path | str | None, problem: str) -> InputError:
    return InputError(
        f"{file} {problem}. Delete it to download it again, or fill the data folder yourself."
    )
