"""Turns each recording under --recordings into a test case."""

import json

import pytest


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def recordings(folder):
    configs = folder / "daemon" / "configs.json"
    runs = [read(path) for path in sorted(folder.glob("daemon/*/*.json"))]
    return {
        "contract_case": [read(path) for path in sorted(folder.glob("contracts/*.json"))],
        "daemon_run": runs,
        "config_case": read(configs) if configs.exists() else [],
    }


def pytest_generate_tests(metafunc):
    folder = metafunc.config.getoption("recordings")
    for name in {"contract_case", "daemon_run", "config_case"} & set(metafunc.fixturenames):
        found = recordings(folder)
        if not any(found.values()):
            pytest.fail(f"no recordings found in {folder}", pytrace=False)
        metafunc.parametrize(name, found[name], ids=[case["name"] for case in found[name]])
