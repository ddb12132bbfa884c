"""Copying all that a chain's predictions depend on out of the round store and the data."""

import shutil
from dataclasses import asdict
from pathlib import Path

from safetensors.numpy import save

from trainables.datasets.backbones import FILES
from trainables.datasets.extractor import BACKBONE_FOLDER
from trainables.inference.card import CONSTANTS_FILE, Card
from trainables.inference.settings import OWN_FOLDER, class_path
from trainables.own_code import MODULE_PREFIX
from trainables.rounds import Setup, Trained
from trainables.settings import ClipSettings
from trainables.tasks import open_task


def save_chain(chain: Trained, folder: Path) -> Card:
    """Returns the card, which is to be sealed once the folder has any further files."""
    setup, task = chain.setup, open_task(chain.setup)
    # A file that only chooses ranges or data need not run where the model does.
    code = setup.code if type(setup.settings).__module__.startswith(MODULE_PREFIX) else None
    card = Card(
        description=setup.data.description,
        settings_class=class_path(setup),
        own_file=code.write(folder / OWN_FOLDER).name if code else None,
        settings=setup.settings.model_dump(mode="json"),
        shape={name: value for name, value in asdict(task.shape).items() if name != "data_folder"},
        steps=[link.step for link in chain.links],
    )
    for link, copy in zip(chain.links, card.links(folder), strict=True):
        _copy(list(link.folder.glob("*.safetensors")), copy.folder)
    _copy(_backbone_files(setup), folder / BACKBONE_FOLDER)
    (folder / CONSTANTS_FILE).write_bytes(save(task.constants()))
    return card


def _backbone_files(setup: Setup) -> list[Path]:
    """A fine-tuned backbone's weights are in its network, so only its configuration is needed."""
    if isinstance(setup.settings, ClipSettings):
        names = FILES if setup.settings.freeze_backbone else FILES[:1]
        return [setup.data.folder / name for name in names]
    # If the user has removed the extractor's files, it is looked for by name when it is needed.
    paths = [setup.data.source / BACKBONE_FOLDER / name for name in FILES]
    return paths if setup.data.description.extractor and all(map(Path.is_file, paths)) else []


def _copy(paths: list[Path], folder: Path) -> None:
    for path in paths:
        folder.mkdir(exist_ok=True)
        shutil.copyfile(path, folder / path.name)
