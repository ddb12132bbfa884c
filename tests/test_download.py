"""Downloads, from a server that each test runs on the loopback address."""

import io
import shutil
import stat
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from zipfile import ZipFile, ZipInfo

import numpy as np
import pytest
from filelock import FileLock

from orchestrator.errors import SweepError
from orchestrator.fetching.download import download
from orchestrator.prepare import prepare
from tests.next_action_support import DATASETS, demo_folder
from tests.support import contents
from trainables.data.downloads import Archive, File
from trainables.datasets import addresses
from trainables.datasets.clips.ssv2 import Ssv2
from trainables.errors import InputError
from trainables.files import digest
from trainables.settings import ClipSettings, NextActionSettings

LARGE = np.random.default_rng(0).bytes(500_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if site.ranges else 0
        site.requests.append((self.path, start))
        if (body := site.files.get(self.path)) is None or start >= len(body):
            self.send_error(404 if body is None else 416)
            return
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.send_header("Content-Length", str(len(body) - start))
        self.send_header("Content-Type", site.content_type)
        self.send_header("ETag", f'"{hash(body)}"')
        self.end_headers()
        self.wfile.write(body[start:][: site.limits.pop(0) if site.limits else None])

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def site(monkeypatch):
    """`limits` are the numbers of bytes after which the next answers break off."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *arguments: None  # A client may hang up.
        url = f"http://127.0.0.1:{server.server_port}"
        server.site = SimpleNamespace(url=url, files={"/a": LARGE}, requests=[], limits=[])
        server.site.ranges, server.site.content_type = True, "application/octet-stream"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(addresses, "RULSTM_LISTS", f"{url}/lists")
        monkeypatch.setattr(addresses, "RULSTM_FEATURES", f"{url}/features")
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server.site
        server.shutdown()


@pytest.fixture
def get(site, tmp_path):
    def get(item=None):
        download([item or File(f"{site.url}/a", "rgb/a")], tmp_path / "data", tmp_path / "cache")
        return contents(tmp_path / "data")

    return get


def zipped(members):
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def interrupt(site, get, tmp_path):
    site.limits = [200_000, 0]
    with pytest.raises(SweepError, match="The same command continues"):
        get()
    assert not (tmp_path / "data/rgb/a").exists()


def test_a_broken_connection_is_continued(site, get):
    site.limits = [200_000, 200_000]
    assert get() == {"rgb/a": LARGE}
    first, second, third = (start for _, start in site.requests)
    assert first == 0 < second < third


def test_the_next_command_continues_an_interrupted_download(site, get, tmp_path):
    interrupt(site, get, tmp_path)
    assert get() == {"rgb/a": LARGE}
    assert site.requests[-1][1] > 100_000


@pytest.mark.parametrize("new", [LARGE[::-1], b"short"], ids=["same size", "shorter"])
def test_bytes_of_two_versions_are_never_joined(site, get, tmp_path, new):
    interrupt(site, get, tmp_path)
    site.files["/a"] = new
    assert get() == {"rgb/a": new}


def test_a_server_without_ranges_starts_again(site, get, tmp_path):
    interrupt(site, get, tmp_path)
    site.ranges = False
    assert get() == {"rgb/a": LARGE}


def test_an_error_or_a_web_page_is_not_saved(site, get, tmp_path):
    with pytest.raises(SweepError, match=r"answered 404.*save it as .*data/b"):
        get(File(f"{site.url}/b", "b"))
    site.content_type = "text/html; charset=utf-8"
    with pytest.raises(SweepError, match="a web page"):
        get()
    assert contents(tmp_path / "data") == {}


def test_space_is_checked_before_fetching_and_before_unpacking(site, get, tmp_path, monkeypatch):
    site.files["/z"] = zipped({"a": LARGE})
    free = iter([1000, 10**9, 1000])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=next(free)))
    for item in (None, Archive(f"{site.url}/z", ("a",))):
        with pytest.raises(InputError, match=r"needs 500\.0 kB more, and its disk has 1\.0 kB"):
            get(item)
    assert contents(tmp_path / "data") == {}


def test_a_link_to_an_unmounted_disk_is_not_replaced(site, get, tmp_path):
    (store := tmp_path / "data/rgb/a").parent.mkdir(parents=True)
    store.symlink_to(tmp_path / "unmounted/a")
    get()
    assert (store.is_symlink(), site.requests) == (True, [])


def test_two_commands_do_not_write_one_folder(get, tmp_path):
    (tmp_path / "cache").mkdir()
    lock = FileLock(tmp_path / "cache" / f".{digest(str(tmp_path / 'data'))}.lock")
    with lock, pytest.raises(InputError, match="Another command is downloading"):
        get()


def test_one_archive_serves_two_datasets_and_replaces_nothing(site, get, tmp_path):
    names = ["mapping.txt", "splits/s", "groundTruth/v.txt", "features/v.npy"]
    members = {f"data/{d}/{name}": d for d in ("breakfast", "50salads", "gtea") for name in names}
    site.files["/data.zip"] = zipped(members)
    breakfast, salads = (
        Archive(f"{site.url}/data.zip", archive.paths, archive.inside)
        for archive in (addresses.BREAKFAST_ARCHIVE, addresses.SALADS_ARCHIVE)
    )
    (tmp_path / "data/features").mkdir(parents=True)
    (tmp_path / "data/mapping.txt").write_text("mine")
    assert get(breakfast) == dict.fromkeys(names, b"breakfast") | {"mapping.txt": b"mine"}
    download([salads], tmp_path / "salads", tmp_path / "cache")
    assert contents(tmp_path / "salads") == dict.fromkeys(names, b"50salads")
    assert len(site.requests) == 1


def link(name):
    member = ZipInfo(name)
    member.external_attr = stat.S_IFLNK << 16
    return member


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"features/a": "x", "features/../../b": "x"}), "may lead elsewhere"),
        (zipped({link("features/a"): "../b"}), "may lead elsewhere"),
        (zipped({"old/features/a": "x", "new/features/a": "y"}), "has features/a twice"),
        (zipped({"labels/a": "x"}), "has no features"),
        (zipped({"features/a": "x", "features/b": "right"}).replace(b"right", b"wrong"), "damaged"),
        (b"no zip", "damaged"),
    ],
    ids=["parent", "link", "twice", "absent", "checksum", "not a zip"],
)
def test_a_bad_archive_leaves_nothing(site, get, tmp_path, content, message):
    site.files["/z"] = content
    with pytest.raises(InputError, match=message):
        get(Archive(f"{site.url}/z", ("features",)))
    assert all(name.startswith("cache/") for name in contents(tmp_path))


@pytest.mark.parametrize(("name", "below"), [("epic", ""), ("epic100", "/ek100"), ("egtea", "")])
def test_prepare_downloads_a_dataset_once(site, tmp_path, capsys, monkeypatch, name, below):
    monkeypatch.setattr("orchestrator.workers.runtime.configure_process", lambda: None)
    files = contents(demo_folder(tmp_path, name))
    stores = {path: content for path, content in files.items() if path.endswith(".mdb")}
    site.files = {f"/lists/{DATASETS[name].public_name}/{path}": files[path] for path in files}
    site.files |= {f"/features{below}/{path}": stores[path] for path in stores}
    site.files["/features/egtea.zip"] = zipped({f"egtea/{path}": stores[path] for path in stores})
    (folder := tmp_path / "home/data" / name).mkdir(parents=True)
    (folder / "actions.csv").write_bytes(mine := files["actions.csv"] + b"\n")

    prepare(name, home=tmp_path / "home", assignments=["modality=flow"], download=True)
    assert "classes: 48" in capsys.readouterr().out
    assert (folder / "actions.csv").read_bytes() == mine
    assert not (folder / "rgb").exists()
    site.requests.clear()
    prepare(name, home=tmp_path / "home", assignments=["modality=flow"], download=True)
    assert site.requests == []


def test_a_longer_context_downloads_the_full_store(site, tmp_path):
    *_, store = DATASETS["epic"].downloads(tmp_path, NextActionSettings(context_s=5))
    assert store == File(f"{site.url}/features/rgb_full/data.mdb", "rgb_full/data.mdb")


def test_data_that_is_not_public_says_where_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"no public download.*licence form.*labels/train\.json"):
        Ssv2().downloads(tmp_path, ClipSettings())
