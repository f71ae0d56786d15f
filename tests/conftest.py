from contextlib import ExitStack

import pytest
from ferrosight.pellets.analyser import model_for
from ferrosight.pellets.method import Method
from hypothesis import settings
from support import peers
from support.service import Service, running_plant

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    return model_for(Method.STAR)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(tmp_path, cleanup):
    """Starts `ferrosight serve` on the given TOML, as its own process."""
    return lambda toml, **options: cleanup.enter_context(Service(tmp_path, toml, **options))


@pytest.fixture
def plant(tmp_path, cleanup):
    """Starts the service in this process on the given TOML, and returns its HTTP client."""
    return lambda toml: cleanup.enter_context(running_plant(tmp_path, toml))


@pytest.fixture
def redis_server(tmp_path, cleanup):
    return cleanup.enter_context(peers.RedisServer(tmp_path))


@pytest.fixture
def rtsp_camera(tmp_path, cleanup):
    return lambda clip, **options: cleanup.enter_context(peers.RtspCamera(tmp_path, clip, **options))


@pytest.fixture
def gige_camera(cleanup):
    return lambda *arguments: cleanup.enter_context(peers.GigeCamera(*arguments))


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Videos of the simulated belt, by codec and by pixels moved in a frame."""
    from functools import cache

    from support.scenes import write_clip

    folder = tmp_path_factory.mktemp("clips")
    return cache(lambda codec="h264", step_px=12: write_clip(folder / f"{codec}-{step_px}.mkv", codec, step_px))
