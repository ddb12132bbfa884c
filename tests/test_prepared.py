"""What is kept under HOME/prepared: damage, versions, killed and rival writers, and a full disk."""

import errno
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pyarrow as pa
import pytest
from safetensors.torch import load_file, save_file

from orchestrator.record.run import Run
from tests.layouts import LAYOUTS, flip_byte, layout, setup_in, write_backbone
from tests.own_videos_support import Kitchen, film_kitchen
from tests.support import ROOT, contents, edit, train_chain
from trainables.data import sealed
from trainables.data.arrow import MappedArray, read_table, write_array, write_table
from trainables.data.workshop import Part, Workshop
from trainables.datasets.mstcn.folder import MsTcnFolder
from trainables.errors import InputError
from trainables.rounds import NETWORK_FILE
from trainables.video.backbone import frozen_resnet

LATER = "format 2, from a later version.*Upgrade cyclesweep"
WRITER = """
import sys
from pathlib import Path
from trainables.data.drafts import held_draft

cache = Path(sys.argv[1])
with held_draft(cache) as data, held_draft(cache / "parts") as part:
    (data / "frames.arrow").write_text("half")
    print(flush=True)
    input()
"""


def hidden(cache):
    return [path for path in cache.rglob(".*") if path.name != ".repair.lock"]


@pytest.mark.parametrize("name", ["epic", "clips"])
def test_any_damaged_file_is_made_again(name, tmp_path):
    data = setup_in(folder := layout(name, tmp_path)).data
    clean = contents(data.folder)
    damages = [flip_byte, lambda path: path.write_bytes(b""), lambda path: path.unlink()]
    for path in [*data.folder.iterdir(), *tmp_path.glob("prepared/sources/*")]:
        for damage in damages:
            damage(path)
            assert setup_in(folder).data == data
            assert contents(data.folder) == clean
    shutil.rmtree(data.folder)
    assert setup_in(folder).data == data
    assert not hidden(tmp_path / "prepared")


def test_a_large_file_is_hashed_only_when_its_stamp_has_changed(tmp_path, monkeypatch):
    hashed, digest = [], sealed.content_digest
    frames = setup_in(folder := layout("epic", tmp_path)).data.folder / "frames.arrow"
    clean = frames.read_bytes()
    monkeypatch.setattr(sealed, "ALWAYS_HASHED_BYTES", len(clean) - 1)
    monkeypatch.setattr(sealed, "content_digest", lambda path: hashed.append(path) or digest(path))
    setup_in(folder)
    assert frames not in hashed

    copy = shutil.copy2(frames, tmp_path)  # As a backup is restored, with the same size and date.
    shutil.move(copy, frames)
    setup_in(folder)
    setup_in(folder)
    assert hashed.count(frames) == 1

    flip_byte(copy := Path(shutil.copy(frames, tmp_path)))
    shutil.copystat(frames, copy)
    copy.replace(frames)
    setup_in(folder)
    assert frames.read_bytes() == clean


def test_damaged_parts_of_clips_are_made_again(tmp_path):
    frozen = {"freeze_backbone": True, "backbone": str(write_backbone(tmp_path / "backbone"))}
    data = setup_in(folder := layout("clips", tmp_path), **frozen).data
    clean = contents(tmp_path / "prepared/parts")
    for path in tmp_path.glob("prepared/parts/*/*.arrow"):
        flip_byte(path)
    shutil.rmtree(data.folder)
    assert setup_in(folder, **frozen).data == data
    assert contents(tmp_path / "prepared/parts").items() >= clean.items()


def test_damaged_parts_of_long_videos_are_made_again(tmp_path):
    film_kitchen(tmp_path, num_cooks=3, num_actions=3)
    kitchen = Kitchen(tmp_path, write_backbone(tmp_path / "backbone"))
    kitchen.make()
    clean = contents(kitchen.data)
    for path in tmp_path.glob("parts/*/*"):
        if path.name != sealed.SEAL_FILE:
            flip_byte(path, 0.6)
    frozen_resnet.cache_clear()  # The next command is another process.
    kitchen.make()
    assert (contents(kitchen.data), len(kitchen.extracted)) == (clean, 6)

    for path in (kitchen.data / "backbone/extractor.json", kitchen.data / ".cyclesweep.json"):
        edit(path, '"format": 1', '"format": 2')
        with pytest.raises(InputError, match=f"{path.name} has {LATER}"):
            setup_in(shutil.copytree(kitchen.data, tmp_path / path.stem / "dense"))


def test_a_part_is_not_taken_for_one_that_also_had_a_missing_file(tmp_path):
    folder = layout("clips", tmp_path)
    edit(folder / "train.csv", "label\n", 'label\ngone.webm,"Lift, then drop"\n')
    with pytest.raises(InputError, match=r"gone\.webm cannot be decoded"):
        setup_in(folder)
    edit(folder / "train.csv", 'gone.webm,"Lift, then drop"\n', "")
    assert "6 train" in setup_in(folder).data.description.facts["clips"]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_file_has_a_format_or_lies_under_a_seal_that_has(name, tmp_path):
    setup_in(layout(name, tmp_path))
    [pointer] = tmp_path.glob("prepared/sources/*")
    assert json.loads(pointer.read_text())["format"] == 1
    for path in tmp_path.glob("prepared/**/*.*"):
        seal = json.loads(path.with_name(sealed.SEAL_FILE).read_text())
        assert seal["format"] == 1
        assert path.name in {*seal["digests"], sealed.SEAL_FILE}
        if path.suffix == ".arrow":
            assert pa.ipc.open_file(path).schema.metadata == {b"cyclesweep": b'{"format":1}'}


@pytest.mark.parametrize(
    "file", ["sources/*", "*/manifest.json", "*/seal.json", "parts/*/seal.json"]
)
def test_a_later_format_is_refused_and_left_as_it_is(file, tmp_path):
    setup_in(folder := layout("clips", tmp_path))
    [path] = (cache := tmp_path / "prepared").glob(file)
    path.write_text('{"format": 2, "anything": "else"}')
    if file.startswith("parts"):
        shutil.rmtree(cache / "sources")
    before = contents(cache)
    with pytest.raises(InputError, match=f"{path.name} has {LATER}"):
        setup_in(folder)
    assert contents(cache) == before


@pytest.mark.parametrize(("found", "message"), [(2, LATER), ("two", "is damaged")])
def test_a_run_of_a_later_format_is_refused_in_the_same_words(found, message, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": found}))
    with pytest.raises(InputError, match=message):
        Run(tmp_path).definition()


@pytest.mark.parametrize("read", [read_table, MappedArray])
def test_an_arrow_file_of_a_later_format_or_of_none_is_refused(read, tmp_path):
    write_array(path := tmp_path / "a.arrow", [np.ones((2, 3), np.float32)])
    clean = path.read_bytes()
    for content, message in [
        (clean.replace(b'"format":1', b'"format":2'), LATER),
        (clean.replace(b"cyclesweep", b"other tool"), "damaged"),
        (clean[:-9], "damaged"),
    ]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            read(path)


def test_a_checkpoint_of_a_later_format_is_refused(tmp_path):
    [link], _ = train_chain(setup_in(folder := layout("clips", tmp_path)), tmp_path / "rounds")
    weights, path = load_file(link.folder / NETWORK_FILE), tmp_path / "later.safetensors"
    for identity, message in [('{"format": 2}', LATER), ('{"format": 1', "is damaged")]:
        save_file(weights, path, {"cyclesweep": identity})
        with pytest.raises(InputError, match=message):
            setup_in(folder, base_checkpoint=str(path))


def test_drafts_are_removed_once_their_writer_is_dead_and_not_before(tmp_path):
    folder, cache = layout("dense", tmp_path), tmp_path / "prepared"
    command, pipes = [sys.executable, "-c", WRITER, cache], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipes, stdout=pipes, cwd=ROOT) as writer:
        writer.stdout.readline()
        drafts = hidden(cache)
        setup_in(folder)
        assert hidden(cache) == drafts
        assert sum(path.is_dir() for path in drafts) == 2
        writer.kill()
    setup_in(folder)
    assert not hidden(cache)


@pytest.mark.parametrize("damaged", [False, True])
def test_rivals_that_prepare_or_repair_at_once_get_one_whole_folder(damaged, tmp_path, monkeypatch):
    """Threads exclude each other by the same file locks as processes do."""
    data = setup_in(folder := layout("dense", tmp_path)).data
    clean, together, convert = contents(data.folder), Barrier(4, timeout=60), MsTcnFolder.convert
    flip_byte(data.folder / "labels.arrow") if damaged else shutil.rmtree(data.folder.parent)
    monkeypatch.setattr(MsTcnFolder, "convert", lambda *a: (convert(*a), together.wait())[0])
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda _: contents(setup_in(folder).data.folder), range(4)))
    assert found == [clean] * 4
    assert not hidden(data.folder.parent)


def fill_the_disk(sources, out, device, *, as_table):
    (out / "first").write_text("this much fitted")
    (out / "second").symlink_to("/dev/full")
    if as_table:
        write_table(out / "second", {"label": np.arange(9)})
    write_array(out / "second", [np.ones((9, 9), np.float32)])


@pytest.mark.skipif(sys.platform != "linux", reason="/dev/full is Linux's")
@pytest.mark.parametrize("as_table", [False, True])
def test_a_full_disk_is_a_plain_error_and_leaves_nothing(as_table, tmp_path):
    part = Part(f"{__name__}:fill_the_disk", [], {"as_table": as_table})
    with pytest.raises(OSError, match="No space left") as raised:
        Workshop(tmp_path).make("Filling", [part])
    assert raised.value.errno == errno.ENOSPC
    assert not list(tmp_path.iterdir())
