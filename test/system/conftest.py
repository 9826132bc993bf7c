"""The tests here run the built programs as a user would. CTest puts them on the PATH."""

import pytest
from harness import Workspace


@pytest.fixture
def here(tmp_path):
    workspace = Workspace(tmp_path)
    yield workspace
    workspace.end_all()


def pytest_sessionfinish(session):
    """If every test was skipped, CTest must show a skip and not a pass."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if session.exitstatus == 0 and "passed" not in outcomes:
        session.exitstatus = 77
