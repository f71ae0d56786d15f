"""Analyse the picture files of one specimen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from ferrosight.errors import InputError
from ferrosight.inference.card import PhasesCard
from ferrosight.micrographs.analysis import Analyser, ByGreyLevel, ByModel, Mapped, Method
from ferrosight.micrographs.field import Field
from ferrosight.micrographs.options import Options
from ferrosight.micrographs.results import Analysis

Named = tuple[str, Path]  # what to call a file, and where it is


def analyse_files(
    files: Sequence[Named],
    model: Path | None,
    device: str,
    options: Options,
    on_field: Callable[[Field, Mapped], None],
    on_failure: Callable[[str, InputError], None],
) -> Analysis | None:
    """None if no file could be analysed. One picture is in memory at a time."""
    read = lru_cache(1)(partial(Field.read, options=options))
    if model and options.phases:
        raise InputError("a model has its own phases: give either a model or a number of phases")
    analyser = Analyser(method, options) if (method := _method(files, model, device, options, read)) else None
    unread = []
    for name, path in files:
        try:
            field = read(path)
            if analyser is None:
                raise InputError("it changed while it was being read")
            mapped = analyser.add(name, field)
        except InputError as error:
            unread.append(name)
            on_failure(name, error)
        else:
            on_field(field, mapped)
    return analyser.analysis(unread) if analyser and analyser.fields else None


def _method(
    files: Sequence[Named], model: Path | None, device: str, options: Options, read: Callable[[Path], Field]
) -> Method | None:
    if model:
        from ferrosight.inference.model import Model  # ONNX Runtime is slow to import

        return ByModel(Model(model, PhasesCard, device=device), options.um_per_px)

    def readable() -> Iterator[Field]:
        for _, path in reversed(files):  # which leaves the first in the cache
            with suppress(InputError):  # the second pass names it
                yield read(path)

    fields = readable()
    first = next(fields, None)
    return ByGreyLevel(chain([first], fields), options.phases) if first else None
