import collections

import pytest

from support.systems import IS_WINDOWS, IS_WINE

_LEFT_OUT = pytest.StashKey[collections.Counter]()
_IS_HERE = {"posix": not IS_WINDOWS, "windows": IS_WINDOWS, "wine": IS_WINE}


def pytest_addoption(parser):
    parser.addoption("--update-fixtures", action="store_true", help="rewrite the outputs in tests/fixtures/passes")


def pytest_collection_modifyitems(config, items):
    """Deselect what is marked `not_on` this system."""
    reasons = {}
    for item in items:
        for system, reason in (mark.args for mark in item.iter_markers("not_on")):
            if _IS_HERE[system]:
                reasons[item] = f"{system}: {reason}"
    items[:] = [item for item in items if item not in reasons]
    config.hook.pytest_deselected(items=list(reasons))
    config.stash[_LEFT_OUT] = collections.Counter(reasons.values())


def pytest_terminal_summary(terminalreporter, config):
    for reason, count in sorted(config.stash.get(_LEFT_OUT, {}).items()):
        terminalreporter.write_line(f"{count} deselected on {reason}")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """No test may read or fill the user's build cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHADERPIPE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
