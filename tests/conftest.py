import os
import tempfile
from pathlib import Path

import pytest

# Tests never touch the user's own cache, but share compiled programs between their processes.
# Those processes share any GPU too, so none may reserve most of it.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("GOGRAPH_CACHE", tempfile.mkdtemp(prefix="gograph-tests-"))
# With a test process on every core, DIAMOND's and BLAS's threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["tests.toy"]


@pytest.fixture
def on_cpu():
    """For tests of bit-for-bit repeatability, or of the sizes that a CPU works in."""
    import jax

    if jax.default_backend() != "cpu":
        pytest.skip("holds on a CPU only")


@pytest.fixture(scope="session")
def real_data():
    """Public data too large to ship, from the folder that GOGRAPH_TEST_DATA names."""
    if "GOGRAPH_TEST_DATA" not in os.environ:
        pytest.skip("GOGRAPH_TEST_DATA is not set")
    return Path(os.environ["GOGRAPH_TEST_DATA"])
