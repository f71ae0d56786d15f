"""One ONNX file, running in ONNX Runtime."""

import ctypes
import hashlib
import os
from functools import cache, lru_cache
from pathlib import Path
from typing import Final

from pydantic import ValidationError

from ferrosight.arrays import Array
from ferrosight.errors import InputError, first_problem
from ferrosight.inference.card import ANY_CARD, METADATA_KEY, Card
from ferrosight.inference.device import AUTO, CPU, CUDA, usable_cores

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, at import

import onnxruntime

_CPU_PROVIDER, _CUDA_PROVIDER = "CPUExecutionProvider", "CUDAExecutionProvider"
_CUDA_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",  # the default times every algorithm, for seconds, on each new shape
    "use_tf32": "0",  # the same sizes as on a CPU
    "arena_extend_strategy": "kSameAsRequested",  # several sessions share the GPU's memory
}
_FATAL_ONLY = 4
_MOST_SHAPES = 16


class DeviceFailure(RuntimeError):
    """The GPU has failed. CUDA stays broken for the rest of the process."""


class Model[CardT: Card]:
    """Safe to run from several threads at once."""

    def __init__(self, path: Path, *kinds: type[CardT], device: str = AUTO, threads: int | None = None) -> None:
        """`kinds` are the cards that will do. One run uses `threads` of the CPU, by default all."""
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        gpu, self.threads = _wanted_gpu(device), threads or usable_cores()
        try:
            self._session = _start_session(content, gpu, self.threads)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise InputError(f"{path}: not an ONNX model that this version can run") from error
        # A GPU build lists CUDA even when it cannot start, so ask the session what it really uses.
        self.provider: str = self._session.get_providers()[0]
        self.device = f"{CUDA}:{gpu}" if self.provider == _CUDA_PROVIDER else CPU
        if device.startswith(CUDA) and self.device == CPU:
            raise InputError(f"{device} does not start: check nvidia-smi, the GPU's number, and the cuda extra")
        card = _read_card(path, self._session.get_modelmeta().custom_metadata_map)
        if not isinstance(card, kinds):
            wanted = " or ".join(kind.purpose for kind in kinds)
            raise InputError(f"{path}: it is a model for {card.task}, and this needs one for {wanted}")
        self.card: Final[CardT] = card
        self.name = f"{path.stem}@{hashlib.sha256(content).hexdigest()[:8]}"
        self.failure: str | None = None
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._alone = cache(lambda: _start_session(content, None, 1) if self.threads > 1 else self._session)
        if self.device != CPU:
            # On CUDA a session is slow whenever its input's shape differs from the last, so each shape has its own.
            self._session_for = lru_cache(_MOST_SHAPES)(lambda _: _start_session(content, gpu, self.threads))

    def run(self, *inputs: Array) -> list[Array]:
        feed = dict(zip(self._inputs, inputs, strict=True))
        if self.device == CPU:
            return list(self._session.run(None, feed))
        try:
            session = self._session_for(tuple(array.shape for array in inputs))
            if session.get_providers()[0] != self.provider:
                raise DeviceFailure("it no longer starts")
            return list(session.run(None, feed))
        except Exception as error:
            self.failure = f"{self.device} failed: {error}"
            raise DeviceFailure(self.failure) from error

    def run_in_this_thread(self, *inputs: Array) -> list[Array]:
        """On the CPU, for a caller that shares out small batches itself."""
        return list(self._alone().run(None, dict(zip(self._inputs, inputs, strict=True))))


def _read_card(path: Path, metadata: dict[str, str]) -> Card:
    if METADATA_KEY not in metadata:
        raise InputError(f"{path}: has no Ferrosight model card; make a model with 'ferrosight train'")
    try:
        return ANY_CARD.validate_json(metadata[METADATA_KEY])
    except ValidationError as error:
        raise InputError(f"{path}: its model card does not fit this version ({first_problem(error)})") from error


def _wanted_gpu(device: str) -> int | None:
    """Trying CUDA without a driver costs start-up time and prints alarming text."""
    if device == CPU or _CUDA_PROVIDER not in onnxruntime.get_available_providers() or not _has_nvidia_driver():
        return None
    onnxruntime.preload_dlls()  # finds the libraries of the `cuda` extra
    return int(device.partition(":")[2] or 0)


def _start_session(content: bytes, gpu: int | None, threads: int) -> onnxruntime.InferenceSession:
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # its planned block would come on top of the first run's memory
    # Threads may spin between the layers of one run, but not between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    cuda = [] if gpu is None else [(_CUDA_PROVIDER, {"device_id": str(gpu), **_CUDA_OPTIONS})]
    session = onnxruntime.InferenceSession(content, options, providers=[*cuda, _CPU_PROVIDER])
    session.disable_fallback()  # or a failing run would move to the CPU without a word
    return session


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
