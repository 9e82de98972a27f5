from contextlib import closing

import pytest

from harness.reading import OWN_LESSON, Reader, launch_offline, served
from harness.tools import need, vorq_lab


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    need("npm")
    folder = tmp_path_factory.mktemp("pages") / "sub-path"
    home = tmp_path_factory.mktemp("host")
    assert vorq_lab("new-lesson", OWN_LESSON, cwd=home).returncode == 0
    built = vorq_lab("site", folder, "--lesson", home / f"{OWN_LESSON}.ipynb")
    assert (built.returncode, built.stderr) == (0, "")
    return folder


@pytest.fixture(scope="session")
def offline_browser(playwright):
    with closing(launch_offline(playwright)) as browser:
        yield browser


@pytest.fixture
def reader_at(offline_browser):
    readers = []

    def reader_at(address, **device):
        readers.append(Reader(offline_browser, address, **device))
        return readers[-1]

    yield reader_at
    for reader in readers:
        reader.context.close()
    assert [url for reader in readers for url in reader.outside] == []


@pytest.fixture
def reader(site, reader_at):
    with served(site) as address:
        yield reader_at(address)
