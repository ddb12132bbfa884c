"""The version of what cyclesweep stores, and reading stored files by it."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from trainables.errors import InputError

FORMAT = 1


def later_format(path: Path, found: int) -> InputError:
    return InputError(
        f"{path} has format {found}, from a later version of cyclesweep. "
        f"This one reads format {FORMAT}. Upgrade cyclesweep."
    )


class Versioned(BaseModel):
    """A JSON object with a `format`."""

    format: int = FORMAT

    @classmethod
    def parse(cls, text: str | bytes, path: Path) -> Self | None:
        """None if the text, which comes from `path`, is damaged. A later format is an error."""
        with suppress(ValidationError):
            head = Versioned.model_validate_json(text, strict=True)
            if head.format > FORMAT:
                raise later_format(path, head.format)
            if head.model_fields_set and head.format == FORMAT:
                return cls.model_validate_json(text)
        return None

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if the file is missing or damaged."""
        try:
            return cls.parse(path.read_bytes(), path)
        except OSError:
            return None
