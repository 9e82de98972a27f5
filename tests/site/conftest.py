from contextlib import closing, contextmanager

import pytest
from filelock import FileLock

from harness.reading import OWN_LESSON, PHONE, Reader, launch_offline, served
from harness.tools import ROOT, need, vorq_lab

CASES = [ROOT / "tests/cases/site" / name for name in ("maths.ipynb", "pictures-and-magics.ipynb")]


@pytest.fixture(scope="session")
def host(tmp_path_factory, worker_id):
    """A host's folder, with their own lessons and a built site. All the workers share it."""
    need("npm")
    base = tmp_path_factory.getbasetemp()
    home = (base if worker_id == "master" else base.parent) / "host"
    with FileLock(f"{home}.lock"):
        if not home.exists():
            home.mkdir()
            assert vorq_lab("new-lesson", OWN_LESSON, cwd=home).returncode == 0
            built = vorq_lab("site", home / "sub-path", *lesson_flags(home))
            (home / "said.txt").write_text(built.stderr)
            assert built.returncode == 0, built.stderr
    return home


def lesson_flags(home):
    return [f"--lesson={path}" for path in (home / f"{OWN_LESSON}.ipynb", *CASES)]


@pytest.fixture(scope="session")
def site(host):
    return host / "sub-path"


@pytest.fixture(scope="session")
def offline_browser(playwright):
    with closing(launch_offline(playwright)) as browser:
        yield browser


@contextmanager
def _readers(browser):
    """Yield the function that makes a reader. None of them may reach another host."""
    readers = []

    def reader_at(address, **device):
        readers.append(Reader(browser, address, **device))
        return readers[-1]

    yield reader_at
    for reader in readers:
        reader.context.close()
    assert [url for reader in readers for url in reader.outside] == []


@pytest.fixture(scope="session")
def address(site):
    with served(site) as address:
        yield address


@pytest.fixture
def reader_at(offline_browser):
    with _readers(offline_browser) as reader_at:
        yield reader_at


@pytest.fixture(scope="module")
def lasting_reader_at(offline_browser):
    """For a reader whose Python, which is slow to start, serves several tests."""
    with _readers(offline_browser) as reader_at:
        yield reader_at


@pytest.fixture
def reader(address, reader_at):
    return reader_at(address)


@pytest.fixture
def phone(address, reader_at):
    return reader_at(address, **PHONE, color_scheme="dark")
