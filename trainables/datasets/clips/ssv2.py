"""Something-Something v2, in the older or the newer layout of its JSON files."""

import json
import re
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from trainables.data import limits
from trainables.data.clips import UNLABELLED
from trainables.data.text import Row, read_lines, read_text, tidy, trimmed
from trainables.datasets.clips.demo import CLASSES, write_clips
from trainables.datasets.clips.folder import Clip, ClipFolder
from trainables.datasets.video_files import VIDEO_SUFFIXES, files_below
from trainables.errors import InputError, unknown

T = TypeVar("T")

VIDEOS = "20bn-something-something-v2"
_OLD_PREFIX = "something-something-v2-"
_ANSWER = re.compile(r"([^,;\t]+)[,;\t](.+)")  # Classes hold commas, and are not quoted.


class _Entry(BaseModel):
    """Its `label` is a caption with the objects filled in. The class is its `template`."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field(pattern=r"^[^\x00]{1,60}$")  # It has to name a file.
    template: str | None = None


class Ssv2(ClipFolder):
    how_to_get = (
        "Something-Something v2 is behind a licence form on Qualcomm's developer site. The folder "
        f"needs labels/labels.json, labels/train.json, labels/validation.json and {VIDEOS}/ID.webm."
    )

    def listing(self, folder: Path) -> tuple[list[str], list[Clip]]:
        files = files_below(folder, VIDEO_SUFFIXES)
        paths = {path.stem: str(path)[len(str(folder)) + 1 :] for path in files}
        classes = read_classes(self._needed(folder, "labels"))
        clips: dict[str, Clip] = {}
        for subset in ("train", "validation", "test"):
            if subset == "test" and not list_path(folder, subset).exists():
                continue
            for id_, label in read_list(path := self._needed(folder, subset), subset, classes):
                if id_ in clips:
                    raise InputError(f"{path} lists {id_}, which {clips[id_].subset} has already.")
                clips[id_] = Clip(id_, paths.get(id_, f"{VIDEOS}/{id_}.webm"), label, subset)
        return classes, list(clips.values())

    def write_demo(self, folder: Path) -> None:
        (folder / "labels").mkdir()
        numbers = {name: str(number) for number, name in enumerate(CLASSES)}
        (folder / "labels" / "labels.json").write_text(json.dumps(numbers))
        lists: dict[str, list[dict[str, str]]] = {"train": [], "validation": [], "test": []}
        answers = []
        for number, subset, name in write_clips(lambda n, *_: folder / VIDEOS / f"{n}.webm"):
            if subset == "test":
                lists[subset].append({"id": str(number)})
                answers.append(f"{number};{name}\n")
            else:
                template = name.replace("something", "[something]")
                lists[subset].append({"id": str(number), "template": template})
        for subset, entries in lists.items():
            (folder / "labels" / f"{subset}.json").write_text(json.dumps(entries))
        (folder / "labels" / "test-answers.csv").write_text("".join(answers))

    def _needed(self, folder: Path, name: str) -> Path:
        if not (path := list_path(folder, name)).exists():
            raise self.missing(path)
        return path


def list_path(folder: Path, name: str) -> Path:
    names = [f"{name}.json", f"{_OLD_PREFIX}{name}.json"]
    places = [parent / file for parent in (folder / "labels", folder) for file in names]
    return next((path for path in places if path.exists()), places[0])


def read_classes(path: Path) -> list[str]:
    numbers = _parse(path, dict[str, int])
    limits.CLASSES.check(path, len(numbers))
    if sorted(numbers.values()) != list(range(len(set(map(tidy, numbers))))):
        raise InputError(f"{path} must number its classes from 0, each once. Restore the file.")
    return [tidy(name) for name in sorted(numbers, key=numbers.__getitem__)]


def read_list(path: Path, subset: str, classes: list[str]) -> list[tuple[str, int]]:
    """Each entry's id and class."""
    number_of = {name: number for number, name in enumerate(classes)}
    answers_path = path.with_name("test-answers.csv")
    has_answers = subset == "test" and answers_path.exists()
    answers = _read_answers(answers_path) if has_answers else {}

    def label(entry: _Entry) -> int:
        source = answers_path if has_answers else path
        answer = answers.get(entry.id)
        if not (template := answer.fields[1] if answer else entry.template):
            if subset == "test" and not has_answers:
                return UNLABELLED
            form = "a line such as ID;CLASS" if has_answers else "a template"
            raise InputError(f"{source} gives {entry.id} no class. It needs {form}.")
        name = tidy(template.replace("[", "").replace("]", ""))
        if name not in number_of:
            place = f"line {answer.line}" if answer else f"id {entry.id}"
            raise InputError(f"{source}, {place}: {unknown('class', name, classes)}")
        return number_of[name]

    if not (entries := _parse(path, list[_Entry])):
        raise InputError(f"{path} lists no clips. Restore the file.")
    return [(entry.id, label(entry)) for entry in entries]


def _read_answers(path: Path) -> dict[str, Row]:
    answers: dict[str, Row] = {}
    for number, line in read_lines(path):
        if not (found := _ANSWER.fullmatch(line.replace('"', ""))):
            raise Row(path, number, []).error("write an id, a semicolon and the class.")
        row = Row(path, number, [tidy(trimmed(field)) for field in found.groups()])
        if (first := answers.setdefault(row.fields[0], row)).fields != row.fields:
            raise row.error(f"line {first.line} gives this id another class. Keep one of them.")
    return answers


def _parse(path: Path, kind: type[T]) -> T:
    limits.ENTRIES.check(path, (text := read_text(path)).count("{"))
    try:
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{key!r}]" for key in first["loc"])
        raise InputError(f"{path}{place}: {first['msg']}. Restore the file.") from None
