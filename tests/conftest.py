import pytest


@pytest.fixture(scope="session")
def playwright():
    """One for all the folders, because a process can run only one."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started
