"""Fixtures and helpers that only Ray's tests of datasets ask for."""

from importlib.metadata import version

import pytest
from packaging.version import Version


def get_pyarrow_version():
    return Version(version("pyarrow"))


# With this, Ray refuses cells that fit no Arrow type. A test that passes so on Ray has no such cells.
@pytest.fixture
def disable_fallback_to_object_extension():
    return None


# Ray's loggers do not pass their records on unless told to. Python's do.
@pytest.fixture
def propagate_logs():
    return None
