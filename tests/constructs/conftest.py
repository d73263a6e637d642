import pytest

from .apps import World


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "cdk.out")
