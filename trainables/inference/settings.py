"""Finding a saved model's settings class again, though a user's sweep file may define it."""

from pathlib import Path
from pkgutil import resolve_name

from trainables.errors import InputError
from trainables.inference.card import Card
from trainables.own_code import MODULE_PREFIX, OwnCode
from trainables.rounds import Setup
from trainables.settings import Settings
from trainables.settings.base import import_path

OWN_FOLDER = "own"

_OWN_MODULE = "<own>"  # Its real name holds a digest, which another Python may compute otherwise.


def class_path(setup: Setup) -> str:
    path = import_path(type(setup.settings))
    return path.replace(MODULE_PREFIX + setup.code.digest, _OWN_MODULE) if setup.code else path


def settings_of(card: Card, folder: Path) -> Settings:
    """This runs any sweep file that the model carries."""
    path = card.settings_class
    if card.own_file:
        code = OwnCode.read(folder / OWN_FOLDER / card.own_file)
        with code.blamed():
            path = path.replace(_OWN_MODULE, code.module().__name__)
    try:
        kind: type[Settings] = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The settings of {folder} are a {path}, which cannot be found: {error}. "
            "Install the package that defines them."
        ) from None
    return kind.model_validate(card.settings)
