"""The models that the stations run, and those that users upload."""

import hashlib
import os
from pathlib import Path
from typing import Any

from ferrosight.errors import InputError
from ferrosight.inference.card import Card, PelletCard
from ferrosight.inference.model import Model
from ferrosight.stations.settings import Uploaded
from ferrosight.storage.database import StorageError


class Models:
    """Stations that run the same file on the same device share one session. A replaced model is let go."""

    def __init__(self, data_dir: Path, pellet_threads: int | None = None) -> None:
        """A run of a pellet model uses `pellet_threads`, and any other all cores."""
        self._data_dir, self._pellet_threads = data_dir, pellet_threads
        self._in_use: dict[str, tuple[object, Model[Any] | None]] = {}  # by station

    def load(self, source: Uploaded | Path | None, device: str, *kinds: type[Card]) -> Model[Any] | None:
        if source is None:
            return None
        for key, model in self._in_use.copy().values():
            if model and key == (source, device) and isinstance(model.card, kinds):
                return model
        threads = self._pellet_threads if PelletCard in kinds else None
        if isinstance(source, Path):
            return Model(source, *kinds, device=device, threads=threads)
        path = source.path(self._data_dir)
        try:
            model = Model(path, *kinds, device=device, threads=threads)
        except InputError as error:
            raise InputError(str(error).replace(str(path), f"the uploaded model {source.name}")) from error
        model.name = f"{source.name}@{model.name.rpartition('@')[2]}"
        return model

    def use(self, station: str, source: Uploaded | Path | None, device: str, model: Model[Any] | None) -> None:
        self._in_use[station] = ((source, device), model)

    @property
    def failure(self) -> str | None:
        """Of a GPU, which only a restart cures."""
        return next((model.failure for _, model in self._in_use.copy().values() if model and model.failure), None)

    def keep(self, name: str, content: bytes) -> tuple[Uploaded, bool]:
        """Store a file for good, and say whether it is new."""
        uploaded = Uploaded(name=name, sha256=hashlib.sha256(content).hexdigest())
        path = uploaded.path(self._data_dir)
        is_new, partial = not path.exists(), path.with_name("partial")
        try:
            path.parent.mkdir(exist_ok=True)
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise StorageError(f"the model cannot be stored: {error.strerror}") from error
        return uploaded, is_new
