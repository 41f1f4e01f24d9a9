import os
import tempfile
from pathlib import Path

import pytest

# Tests never touch the user's own cache, but share compiled programs between their processes.
os.environ.setdefault("GOGRAPH_CACHE", tempfile.mkdtemp(prefix="gograph-tests-"))

pytest_plugins = ["tests.toy"]


@pytest.fixture(scope="session")
def real_data():
    """Public data too large to ship, from the folder that GOGRAPH_TEST_DATA names."""
    if "GOGRAPH_TEST_DATA" not in os.environ:
        pytest.skip("GOGRAPH_TEST_DATA is not set")
    return Path(os.environ["GOGRAPH_TEST_DATA"])
