"""Getting the large model: its download, its build, and carrying it offline. A tiny one stands in."""

import resource
import shutil
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from edge.errors import EdgetagError
from edge.vision.packs import read_pack
from edge.vision.siglip import layout
from edge.vision.siglip.build import build_pack, download_and_build
from edge.vision.siglip.towers import ImageTower, OnDemand, TextTower
from tests.live import frame_of
from tests.support import COFFEE, write_photo


@pytest.fixture
def model_hub(tiny_weights, monkeypatch):
    """Serves the tiny model, and notes from where each file was asked for. Set `cut_after` to drop one download."""

    class Hub(BaseHTTPRequestHandler):
        cut_after = None

        def do_GET(self):
            content = (tiny_weights[0] / self.path.rpartition("/")[2]).read_bytes()
            start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
            is_weights = self.path.endswith("safetensors")
            Hub.starts += [start] * is_weights
            self.send_response(416 if start >= len(content) else 206 if start else 200)
            self.send_header("Content-Length", max(len(content) - start, 0))
            self.end_headers()
            self.wfile.write(content[start : Hub.cut_after if is_weights else None])

    Hub.starts = []
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=partial(hub.serve_forever, 0.05), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield Hub
        hub.shutdown()


def test_a_cut_download_says_so_and_is_resumed_and_only_the_pack_is_kept(model_hub, tiny_weights, tmp_path):
    build = partial(download_and_build, tiny_weights[1], tmp_path, tmp_path / "siglip2")
    model_hub.cut_after = 3_000_000
    with pytest.raises(EdgetagError, match=r"was cut after 3\.0 MB"):
        build()
    model_hub.cut_after = None
    build()
    assert model_hub.starts == [0, 3_000_000]
    assert [path.name for path in tmp_path.iterdir()] == ["siglip2"]
    read_pack(tmp_path / "siglip2").verify()


def test_a_resumed_download_with_a_wrong_start_is_refused_and_begun_again(model_hub, tiny_weights, tmp_path):
    (tmp_path / ".siglip2-download").mkdir()
    (tmp_path / ".siglip2-download/model.safetensors").write_bytes(b"another file")
    with pytest.raises(EdgetagError, match="SHA-256"):
        download_and_build(tiny_weights[1], tmp_path, tmp_path / "siglip2")
    download_and_build(tiny_weights[1], tmp_path, tmp_path / "siglip2")
    assert model_hub.starts == [12, 0]


def test_the_quantized_towers_agree_with_the_float_ones(tiny_models, tiny_weights, tmp_path):
    published, manifest = tiny_weights
    build_pack(
        published / "model.safetensors", published / "tokenizer.model", manifest, tmp_path / "f", quantized=False
    )
    packs = read_pack(tiny_models / "siglip2"), read_pack(tmp_path / "f")
    cats, coffees = ([ImageTower(pack).embed(frame) for pack in packs] for frame in (frame_of(), frame_of(COFFEE)))
    assert np.dot(*cats) > 0.999 > np.dot(cats[0], coffees[0])
    assert np.dot(*(TextTower(pack).embed("Red kite").vector for pack in packs)) > 0.999


def test_an_idle_tower_is_unloaded_and_comes_back_when_asked_for():
    tower = OnDemand(lambda: [object()])
    first = tower.get()
    tower.unload_if_idle(60)
    assert tower.get() is first
    tower.unload_if_idle(0)
    assert tower.get() is not first


def test_too_little_disk_is_refused_before_any_download(edgetag, disks, tmp_path):
    edgetag.environment |= {"EDGETAG_MODELS": str(tmp_path / "models"), "HF_ENDPOINT": "unused"}
    disks.new(tmp_path / "models", 1)
    said = edgetag("models", "enable", "siglip2", status=1).stderr
    assert "a download of 1.5 GB" in said and "needs 1,890 MB" in said
    assert edgetag.json("status")[0]["large_model"] is None


def test_too_little_memory_is_refused_and_search_goes_on_with_known_words(edgetag, tiny_models, folder):
    edgetag.environment["EDGETAG_MODELS"] = str(tiny_models)
    cramped = {"preexec_fn": partial(resource.setrlimit, resource.RLIMIT_DATA, (220_000_000,) * 2)}
    assert "needs 400 MB of memory" in edgetag("models", "enable", "siglip2", status=1, **cramped).stderr
    edgetag("scan", write_photo(folder / "a.jpg"))
    edgetag("models", "enable", "siglip2")
    found = edgetag("search", "sleepy cat", **cramped)
    assert "a.jpg" in found.stdout and "could not be used: the large model needs" in found.stderr


def test_it_is_carried_offline_and_a_damaged_copy_leaves_search_and_scans_working(
    edgetag, tiny_models, folder, tmp_path
):
    edgetag.environment |= {"EDGETAG_MODELS": str(tiny_models), "HF_ENDPOINT": "unused"}
    edgetag("models", "export", tmp_path / "stick", "--model", "siglip2")
    offline = shutil.copytree(
        tiny_models, tmp_path / "offline", symlinks=True, ignore=shutil.ignore_patterns("siglip2")
    )
    edgetag.environment["EDGETAG_MODELS"] = str(offline)
    assert "models enable siglip2" in edgetag("models", "add", tmp_path / "stick").stderr
    edgetag("models", "enable", "siglip2")
    assert [row["in_use"] for row in edgetag.json("models", "list")] == [True, True]
    for tower in (layout.IMAGE_TOWER, layout.TEXT_TOWER):
        (offline / "siglip2" / f"{tower}{layout.WEIGHTS_SUFFIX}").write_bytes(b"damaged")
    assert "does not match its SHA-256" in edgetag("scan", write_photo(folder / "a.jpg"), status=1).stderr
    found = edgetag("search", "sleepy cat")
    assert "a.jpg" in found.stdout and "SHA-256" in found.stderr and 'Left out: "sleepy"' in found.stderr


def test_the_builder_ends_when_the_command_is_killed(edgetag, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        edgetag.environment |= {"EDGETAG_MODELS": str(tmp_path), "HF_ENDPOINT": address, "NO_PROXY": "127.0.0.1"}
        silent.settimeout(60)
        with edgetag.start("models", "enable", "siglip2") as command, silent.accept()[0] as download:
            download.settimeout(10)
            assert download.recv(4096).startswith(b"GET ")
            command.kill()
            assert download.recv(4096) == b""
