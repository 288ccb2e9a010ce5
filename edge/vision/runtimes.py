"""The two inference libraries behind one interface. An instance uses one core and serves one thread."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edge.util.extras import MissingExtraError, is_installed

_STDERR_LOCK = Lock()


class Runtime(Protocol):
    input_shape: tuple[int | None, ...]  # `None` where the model leaves a size open

    def run(self, batch: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        """Run the model, and return every output. Integer inputs and outputs are converted from and to real values."""


@contextmanager
def _stderr_closed() -> Iterator[None]:
    with _STDERR_LOCK, Path(os.devnull).open("w") as nowhere:
        saved = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


class LiteRtRuntime:
    def __init__(self, path: Path) -> None:
        # Termux still ships LiteRT under its earlier name.
        library = import_module(
            "ai_edge_litert.interpreter" if is_installed("ai_edge_litert") else "tflite_runtime.interpreter"
        )
        # LiteRT announces its delegate from C++ and has no setting to keep quiet.
        with _stderr_closed():
            self._interpreter = library.Interpreter(model_path=str(path), num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]
        self._outputs = self._interpreter.get_output_details()
        self.input_shape: tuple[int | None, ...] = tuple(int(size) for size in self._input["shape"])

    def run(self, batch: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        scale, zero = self._input["quantization"]
        values = batch / scale + zero if scale else batch
        self._interpreter.set_tensor(self._input["index"], _cast(values, self._input["dtype"]))
        self._interpreter.invoke()
        return [self._real(details) for details in self._outputs]

    def _real(self, details: dict[str, Any]) -> NDArray[np.float32]:
        output = np.asarray(self._interpreter.get_tensor(details["index"]), np.float32)
        scale, zero = details["quantization"]
        return (output - zero) * np.float32(scale) if scale else output


class OnnxRuntime:
    def __init__(self, path: Path) -> None:
        if not is_installed("onnxruntime"):
            raise MissingExtraError("an ONNX model", "onnx")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library is imported
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # failures arrive as exceptions
        options.enable_mem_pattern = False  # which keeps a plan, and its memory, for each shape of picture
        # Unpack int8 weights once, at load, rather than for every photo.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]
        element = self._input.type.removeprefix("tensor(").removesuffix(")")
        self._dtype = "float32" if element == "float" else element
        self.input_shape = tuple(size if isinstance(size, int) else None for size in self._input.shape)

    def run(self, batch: NDArray[np.float32]) -> list[NDArray[np.float32]]:
        outputs = self._session.run(None, {self._input.name: _cast(batch, self._dtype)})
        return [np.asarray(output, np.float32) for output in outputs]


def _cast(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    if np.issubdtype(dtype, np.integer):
        values = np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.ascontiguousarray(values, dtype)


def open_runtime(path: Path) -> Runtime:
    return LiteRtRuntime(path) if path.suffix.lower() == ".tflite" else OnnxRuntime(path)
