"""Opening data never runs a pickle. Each one here would leave a marker file if it were run."""

import json
import pickle
from pathlib import Path

import lmdb
import numpy as np
import pytest
import torch

from tests.layouts import LAYOUTS, NPY, RULSTM, layout, rate_in, setup_in, write_backbone
from tests.support import contents
from trainables.datasets.annotations import SSV2_ACTIONS, Table
from trainables.errors import InputError
from trainables.settings import ClipSettings
from trainables.video.checkpoint import adopt


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


@pytest.fixture
def trap(tmp_path):
    trap = Trap(tmp_path / "marker")
    pickle.loads(pickle.dumps(trap))
    trap.marker.unlink()  # So the trap works.
    yield trap
    assert not trap.marker.exists()


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_pickle_in_place_of_any_kind_of_file_is_refused(name, trap, tmp_path):
    folder = layout(name, tmp_path)
    kinds = {(path.parent, path.suffix): path for path in sorted(folder.rglob("*.*"))}
    for path in kinds.values():
        if "decoded" not in path.parts:
            clean = path.read_bytes()
            path.write_bytes(pickle.dumps(trap))
            with pytest.raises(InputError, match=path.name):
                setup_in(folder)
            path.write_bytes(clean)
    for suffix in ("json", "zip", "pkl"):
        (file := tmp_path / f"predictions.{suffix}").write_bytes(pickle.dumps(trap))
        with pytest.raises(InputError, match=file.name):
            rate_in(folder, file)


@pytest.mark.parametrize("name", NPY)
def test_an_array_of_objects_is_refused(name, trap, tmp_path):
    path = min((folder := layout(name, tmp_path)).glob("features/*"))
    np.save(path, np.full(np.load(path).shape, trap))
    with pytest.raises(InputError, match=f"{path.name}.*Pickles are never opened"):
        setup_in(folder)


@pytest.mark.parametrize("name", RULSTM)
def test_a_store_of_pickles_is_neither_run_nor_read_as_numbers(name, trap, tmp_path):
    pickles = (pickle.dumps((trap, "padding" + "." * count)) for count in range(4))
    value = next(content for content in pickles if len(content) % 4 == 0)
    path = min((folder := layout(name, tmp_path)).glob("*/data.mdb")).parent
    with lmdb.open(str(path), map_size=1 << 30) as store, store.begin(write=True) as transaction:
        for key in list(transaction.cursor().iternext(values=False)):
            transaction.put(key, value)
    with pytest.raises(InputError, match=r"data\.mdb holds pickles"):
        setup_in(folder)


def test_the_official_pickle_of_epic_kitchens_is_recognised_by_its_name(trap, tmp_path):
    (folder := layout("epic100", tmp_path)).joinpath("training.csv").unlink()
    (folder / "EPIC_100_train.pkl").write_bytes(pickle.dumps(trap))
    with pytest.raises(InputError, match=r"EPIC_100_train\.pkl is an official.*50 or 60"):
        setup_in(folder)


@pytest.mark.parametrize("file", ["tpn.pth", "network.safetensors"])
@pytest.mark.parametrize("zipped", [False, True])
def test_a_checkpoint_with_more_than_weights_is_refused(file, zipped, trap, tmp_path):
    description = setup_in(layout("clips", tmp_path)).data.description
    description.classes = Table(SSV2_ACTIONS, "action").names()
    torch.save(
        {"state_dict": {}, "meta": trap}, tmp_path / file, _use_new_zipfile_serialization=zipped
    )
    with pytest.raises(InputError, match=f"{file} is damaged, or"):
        adopt(tmp_path / file, description, ClipSettings(), tmp_path)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_backbone_folder_is_read_for_its_safetensors_alone(frozen, trap, tmp_path):
    folder, backbone = layout("clips", tmp_path), write_backbone(tmp_path / "backbone")
    changes = {"backbone": str(backbone), "freeze_backbone": frozen}
    for name in ("pytorch_model.bin", "adapter_model.bin"):
        torch.save(trap, backbone / name)
    (backbone / "own.py").write_text(f"open({str(trap.marker)!r}, 'w')")
    config = json.loads((backbone / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (backbone / "config.json").write_text(json.dumps(config))
    assert not any(
        name.endswith(".bin") for name in contents(setup_in(folder, **changes).data.folder)
    )

    config["transformers_weights"] = "adapter_model.bin"
    (backbone / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="backbone"):
        setup_in(folder, **changes)
    (backbone / "pytorch_model.bin").replace(backbone / "model.safetensors")
    with pytest.raises(InputError, match="needs a whole"):
        setup_in(folder, **changes)


def test_a_pickle_among_the_prepared_files_is_replaced(trap, tmp_path):
    data = setup_in(folder := layout("clips", tmp_path)).data
    clean = contents(data.folder)
    for path in (tmp_path / "prepared").rglob("*"):
        if path.is_file():
            path.write_bytes(pickle.dumps(trap))
    assert contents(setup_in(folder).data.folder) == clean
