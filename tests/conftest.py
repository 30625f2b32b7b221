import pytest


def pytest_addoption(parser):
    parser.addoption("--update-fixtures", action="store_true", help="rewrite the outputs in tests/fixtures/passes")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """No test may read or fill the user's build cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHADERPIPE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
