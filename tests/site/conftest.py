from contextlib import closing

import pytest

from tests.site.reading import Reader, launch_offline, served
from tests.tools import need, vorq_lab


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    need("npm")
    folder = tmp_path_factory.mktemp("pages") / "sub-path"
    built = vorq_lab("site", folder)
    assert built.returncode == 0, built.stderr
    return folder


@pytest.fixture(scope="session")
def offline_browser(playwright):
    with closing(launch_offline(playwright)) as browser:
        yield browser


@pytest.fixture
def reader_at(offline_browser):
    readers = []
    yield lambda address: readers.append(Reader(offline_browser, address)) or readers[-1]
    for reader in readers:
        reader.context.close()
    assert [url for reader in readers for url in reader.outside] == []


@pytest.fixture
def reader(site, reader_at):
    with served(site) as address:
        yield reader_at(address)
