"""Which class a clip shows in a mirror, judging by the names of the classes."""

import re
from collections.abc import Mapping

from trainables.data.clips import NO_MIRROR
from trainables.data.prepared import Annotation

_OPPOSITE = {"left": "right", "right": "left"}
_SIDE = re.compile("(?<![a-z])(left|right)(?=wards?(?![a-z])|(?![a-z]))")


def in_mirror(classes: list[str], annotations: Mapping[str, Annotation] | None = None) -> list[int]:
    """A name with no direction stays. One whose opposite is not a class cannot be mirrored.

    Nor can one that would stay while an annotation of it has a direction.
    """
    names = list(map(_plain, classes))
    number_of = {name: number for number, name in enumerate(names)}
    tables = (annotations or {}).values()
    labels = [[a.names[a.of_action[number]] for a in tables] for number in range(len(classes))]

    def counterpart(number: int, name: str) -> int:
        other = number if _opposite(name) == name else number_of.get(_opposite(name), NO_MIRROR)
        if "clockwise" in name or (other == number and any(map(_is_directed, labels[number]))):
            return NO_MIRROR
        return other

    return [counterpart(number, name) for number, name in enumerate(names)]


def _plain(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _is_directed(label: str) -> bool:
    return bool(_SIDE.search(_plain(label)))


def _opposite(name: str) -> str:
    return _SIDE.sub(lambda found: _OPPOSITE[found[1]], name)
