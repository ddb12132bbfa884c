"""Which class a clip shows in a mirror, judging by the names of the classes."""

import re

from trainables.data.clips import NO_MIRROR

_OPPOSITE = {"left": "right", "right": "left"}
_SIDE = re.compile("(?<![a-z])(left|right)(?=wards?(?![a-z])|(?![a-z]))")


def in_mirror(classes: list[str]) -> list[int]:
    """A name with no direction stays. One whose opposite is not a class cannot be mirrored."""
    names = [re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in classes]
    number_of = {name: number for number, name in enumerate(names)}

    def counterpart(number: int, name: str) -> int:
        if "clockwise" in name:
            return NO_MIRROR
        opposite = _SIDE.sub(lambda found: _OPPOSITE[found[1]], name)
        return number if opposite == name else number_of.get(opposite, NO_MIRROR)

    return [counterpart(number, name) for number, name in enumerate(names)]
