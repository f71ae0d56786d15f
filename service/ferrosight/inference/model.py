"""One ONNX file, running in ONNX Runtime."""

import ctypes
import hashlib
import os
from pathlib import Path

from pydantic import ValidationError

from ferrosight.arrays import Array
from ferrosight.errors import InputError, first_problem
from ferrosight.inference.card import METADATA_KEY, ModelCard

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, at import

import onnxruntime

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_FATAL_ONLY = 4


class Model:
    """Safe to run from several threads at once."""

    def __init__(self, path: Path) -> None:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        try:
            self._session = _start_session(content)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(f"{path}: not an ONNX model that this version can run") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata:
            raise InputError(f"{path}: has no Ferrosight model card; make a model with 'ferrosight train'")
        try:
            self.card = ModelCard.model_validate_json(metadata[METADATA_KEY])
        except ValidationError as error:
            raise InputError(f"{path}: its model card does not fit this version ({first_problem(error)})") from error
        self.name = f"{path.stem}@{hashlib.sha256(content).hexdigest()[:8]}"
        # A GPU build lists CUDA even when it cannot start, so ask the session what it really uses.
        self.device = "cuda" if _CUDA in self._session.get_providers() else "cpu"
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]

    def run(self, *inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
        return outputs


def _start_session(content: bytes) -> "onnxruntime.InferenceSession":
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    # Threads may spin between the layers of one run, but not between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if _CUDA in onnxruntime.get_available_providers() and _has_nvidia_driver():
        onnxruntime.preload_dlls()  # finds the libraries of the `cuda` extra
        return onnxruntime.InferenceSession(content, options, providers=[_CUDA, _CPU])
    return onnxruntime.InferenceSession(content, options, providers=[_CPU])


def _has_nvidia_driver() -> bool:
    """Trying CUDA without a driver costs start-up time and prints alarming text."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
