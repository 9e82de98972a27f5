import pytest


@pytest.fixture(scope="session")
def playwright():
    """One for all the folders, because a process can run only one."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # The browsers' tests take longest, so the quick ones are left to even out the workers' ends.
    items.sort(key=lambda item: not item.get_closest_marker("browser"))


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory):
    """Keep the fingerprints of the tests' outputs out of the developer's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
