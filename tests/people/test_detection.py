"""Getting the face models, and finding faces with them."""

import hashlib
import json
import shutil
import threading
from collections import defaultdict
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnx
import pytest
from PIL import Image, ImageFilter

from edge import EdgetagError
from edge.people.detection import FaceFinder
from edge.people.face_models import Detector
from edge.people.face_packs import install_face_pack, published
from edge.records import Box
from tools.datasets import pixels_of, rows_of


@pytest.fixture(scope="module")
def finder(face_files, tmp_path_factory):
    return FaceFinder(install_face_pack(tmp_path_factory.mktemp("models"), *face_files))


def bgr(image):
    return np.asarray(image)[..., ::-1].copy()


def find(finder, image, by=1):
    asked = []
    found = finder.find(bgr(image.reduce(by)), image.size, lambda side: asked.append(side) or bgr(image))
    return found, asked


def test_the_faces_in_group_photos_are_found(finder, data):
    boxes, found = defaultdict(list), []
    for row in rows_of(data / "faces/boxes/labels.csv"):
        boxes[data / "faces/boxes" / row.pop("file")].append([float(value) for value in row.values()])
    for path, drawn in boxes.items():
        image = Image.open(path)
        ours = [face.box for face in finder.find(pixels_of(path), image.size, lambda _, image=image: bgr(image))]
        theirs = [Box(*np.array([x + w / 2, y + h / 2, w, h]) / (2 * image.size)) for x, y, w, h in drawn]
        found += [any(map(box.is_same_face, ours)) for box in theirs]
    assert sum(found) >= 40 and len(found) == 43


def test_a_larger_picture_is_decoded_only_for_a_small_face(finder, portraits):
    canvas, person = Image.new("RGB", (1600, 1200), "grey"), portraits.image(0, 0)
    assert find(finder, canvas, 4) == ((), [])
    [close], asked = find(finder, person.resize((1000, 1000)), 4)
    assert not asked
    canvas.paste(person, (1000, 200))
    [far], asked = find(finder, canvas, 4)
    one, other = (np.frombuffer(face.vector, np.int8).astype(float) for face in (close, far))
    assert len(asked) == 1 and one @ other / np.linalg.norm(one) / np.linalg.norm(other) > 0.9
    assert far.box[:2] == pytest.approx((1125 / 1600, 325 / 1200), abs=0.02)


def test_a_detector_of_fixed_size_finds_the_same_face(finder, face_files, portraits):
    pixels = bgr(portraits.image(0, 0))
    [fixed], [free] = Detector(face_files[0]).detect(pixels), finder._detector.detect(pixels)
    assert finder._detector._model.width is None and fixed.landmarks == pytest.approx(free.landmarks, abs=0.01)


def test_faces_are_kept_by_size_and_sharpness(finder, portraits):
    person = portraits.image(0, 0)
    pictures = person, person.reduce(2), person.reduce(5), person.filter(ImageFilter.GaussianBlur(6))
    [good], [poor], tiny, blurred = (find(finder, picture)[0] for picture in pictures)
    assert good.quality == 1 > poor.quality and tiny == blurred == ()


def write_embedder(path, side=112, values=128):
    """With SFace's input and output, and nonsense between."""
    make = onnx.helper
    weights = onnx.numpy_helper.from_array(np.random.default_rng(0).normal(size=(3, values)).astype("f4"), "w")
    nodes = [("GlobalAveragePool", ["x"], ["p"]), ("Flatten", ["p"], ["f"]), ("MatMul", ["f", "w"], ["y"])]
    ends = [
        [make.make_tensor_value_info(name, 1, shape)] for name, shape in (("x", [1, 3, side, side]), ("y", [1, values]))
    ]
    graph = make.make_graph([make.make_node(*node) for node in nodes], "g", *ends, [weights])
    onnx.save(make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)]), path)
    return path


def test_a_wrong_model_file_is_refused_with_the_reason(face_files, tmp_path, pack):
    detector, embedder = face_files
    (tmp_path / "text.onnx").write_text("version https://git-lfs")
    (tmp_path / detector.name).write_bytes(detector.read_bytes()[:-9])
    for files, reason in (
        ((embedder, embedder), "no face detector"),
        ((detector, detector), "a face is a square"),
        ((detector, shutil.copy(pack.network("onnx"), tmp_path / "tagger.onnx")), "a face is a square"),
        ((detector, write_embedder(tmp_path / "three.onnx", values=3)), "no one vector"),
        ((tmp_path / "text.onnx", embedder), "cannot be loaded"),
        ((tmp_path / detector.name, embedder), "SHA-256"),
        ((detector, tmp_path / "absent.onnx"), "not an .onnx or .tflite file"),
    ):
        with pytest.raises(EdgetagError, match=reason):
            install_face_pack(tmp_path / "models", *files)
    assert not (tmp_path / "models").exists()


def test_a_manifest_gives_thresholds_and_another_feeding_makes_another_model(face_files, tmp_path):
    install = partial(install_face_pack, tmp_path / "models", face_files[0], write_embedder(tmp_path / "mine.onnx"))
    plain, manifest = install().model, tmp_path / "mine.json"
    manifest.write_text('{"match": 0.4}')
    assert install().model == plain._replace(match=0.4)
    manifest.write_text('{"channels": "BGR"}')
    assert install().model.id != plain.id
    manifest.write_text(json.dumps({"sha256": "0" * 64}))
    with pytest.raises(EdgetagError, match="should be 0000"):
        install()


@pytest.fixture
def model_hub(face_files, tmp_path, edgetag):
    """Serves the real YuNet, and something else under SFace's name."""
    sources, impostor = published(), write_embedder(tmp_path / "sface.onnx").read_bytes()
    contents = {"detector": face_files[0].read_bytes(), "embedder": impostor}
    files = {f"/{each['repository']}/resolve/main/{each['file']}": contents[role] for role, each in sources.items()}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path, b"")
            self.send_response(200 if content else 404)
            for header in (
                ("Content-Length", len(content)),
                ("ETag", hashlib.sha256(content).hexdigest()),
                ("X-Repo-Commit", "0" * 40),
            ):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        edgetag.environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "127.0.0.1"}
        yield files
        server.shutdown()


def test_models_are_downloaded_and_checked_by_hash(model_hub, edgetag, engine, face_files):
    assert "face embedder does not have the expected SHA-256" in edgetag("people", "enable", status=1).stderr
    assert engine.people.switches.model is None
    assert "opencv/face_detection_yunet" in edgetag("people", "enable", "--embedder", face_files[1]).stderr
    assert engine.people.switches.model
    model_hub.clear()
    assert "--detector FILE" in edgetag("people", "enable", status=1).stderr
