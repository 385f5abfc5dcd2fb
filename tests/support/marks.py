"""A pytest plug-in for the tests that need more than Python."""

import shutil

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail if any test is skipped.")


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups, and before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.needs("chromium"))
        if needed := item.get_closest_marker("needs"):
            # They share builds or a browser, so one worker takes them all.
            item.add_marker(pytest.mark.xdist_group(needed.args[0]))
            if missing := [program for program in needed.args if not shutil.which(program)]:
                item.add_marker(pytest.mark.skip(f"{' and '.join(missing)} is not installed"))


def pytest_sessionfinish(session):
    config = session.config
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if config.getoption("no_skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
