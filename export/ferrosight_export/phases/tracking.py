"""Log a search's trials with MLflow, in a local folder."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from ferrosight.errors import InputError

DATABASE, EXPERIMENT = "mlflow.db", "ferrosight-phases"

Log = Callable[[Mapping[str, object], Mapping[str, float]], None]  # a trial's settings and its scores


@contextmanager
def tracked(folder: Path | None, name: str) -> Iterator[Log]:
    """One run for the search, and one within it for each trial. Without a folder nothing is logged."""
    if folder is None:
        yield lambda *_: None
        return
    if not find_spec("mlflow"):
        raise InputError("--mlflow needs MLflow: run pip install '.[mlflow]' in Ferrosight's folder")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # both are read at import
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    import mlflow

    folder.mkdir(parents=True, exist_ok=True)
    mlflow.set_tracking_uri(f"sqlite:///{folder.resolve() / DATABASE}")
    if mlflow.get_experiment_by_name(EXPERIMENT) is None:
        mlflow.create_experiment(EXPERIMENT, folder.resolve().as_uri())
    mlflow.set_experiment(EXPERIMENT)

    def log(settings: Mapping[str, object], scores: Mapping[str, float]) -> None:
        with mlflow.start_run(nested=True):
            mlflow.log_params(dict(settings))
            mlflow.log_metrics(dict(scores))

    with mlflow.start_run(run_name=name):
        yield log
