import pytest

from .fake_node import FakeNode


@pytest.fixture
def make_node(tmp_path):
    return lambda instance_type=None, **shape: FakeNode(tmp_path, instance_type, **shape)
