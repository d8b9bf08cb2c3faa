import pytest
from program import Program, Scan


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A scan for short runs."""
    return Scan.simulated(Program(tmp_path_factory.mktemp("small")), "--frames", "144", "--size", "32")
