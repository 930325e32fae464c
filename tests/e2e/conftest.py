"""Fixtures that every end-to-end test shares. See support/ for what they are."""

import os

import pytest
from support import isolation, web
from support.api import Api
from support.box import Box
from support.model import Model
from support.postgres import Postgres


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        isolation.hide_mounts_from_other_workers()
    else:
        config.add_cleanup(isolation.enter())


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def box(model):
    with Box(model) as scratch:
        yield scratch


@pytest.fixture
def api(box):
    with Api(box) as client:
        yield client


@pytest.fixture
def server():
    """HOST:PORT of a server that counts the bytes it is sent."""
    with web.tcp(web.Count) as counter:
        counter.handle_error = lambda *_: None
        yield f"one.example:{counter.port}"


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def corpus():
    path = os.environ.get("APPROVD_CORPUS")
    if not path:
        pytest.skip("APPROVD_CORPUS does not name the folder of real commands and configs")
    return path
