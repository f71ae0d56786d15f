"""A small array that outlasts a restart. A failure to keep it stops nothing."""

from pathlib import Path

import numpy as np

from ferrosight.arrays import Array
from ferrosight.faults import Fault


class ArrayFile:
    def __init__(self, path: Path) -> None:
        self._path, self._fault = path, Fault(str(path))

    def load(self) -> Array | None:
        try:
            array: Array = np.load(self._path)
        except FileNotFoundError:
            return None
        except OSError, ValueError, EOFError:  # a power cut can leave it empty
            self._fault.report("it is damaged, and is learnt anew")
            return None
        return array

    def save(self, array: Array) -> None:
        try:
            self._path.parent.mkdir(exist_ok=True)
            partial = self._path.with_suffix(".partial.npy")
            np.save(partial, array)
            partial.replace(self._path)
        except OSError as error:
            self._fault.report(error.strerror or str(error))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
