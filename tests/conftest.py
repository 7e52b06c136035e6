import os

import pytest

pytest_plugins = ["tests.support.samples"]


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("formats a loop file, which needs root")
