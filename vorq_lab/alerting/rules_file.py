"""The alerts as a file for Prometheus."""

from collections.abc import Sequence
from textwrap import indent

import yaml

from vorq_lab.alerting.rules import Alert, Rules
from vorq_lab.alerting.series import span
from vorq_lab.files import Json
from vorq_lab.outputs import BLANK_CHECKSUM, with_checksum

INTERVAL = 15
LOADED = "VorqdRulesLoaded"

_HEAD = f"""\
# From `vorq-lab alerts`. Write it again when the config or backend changes.
# These rules hold for any scrape interval of up to a minute.
# {BLANK_CHECKSUM}
"""


def rules_file(rules: Rules) -> str:
    """Prometheus reads annotations as templates, so no name from the config is put into one."""
    recordings = [
        {"record": name, "expr": _Block(expr)} for name, expr in rules.series.recordings()
    ]
    loaded = {
        "alert": LOADED,
        "expr": _Block(
            "# Always pending, and never sent. It shows the dashboard that alerts can be seen.\n"
            f"{rules.series.working}"
        ),
        "for": "100y",
    }
    group = {
        "name": "vorqd",
        "interval": span(INTERVAL),
        "rules": [*recordings, *map(_rule, rules.alerts()), loaded],
    }
    text = yaml.dump(
        {"groups": [group]}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100
    )
    return with_checksum("rules", _HEAD + text.replace("\n  - alert:", "\n\n  - alert:"))


def _rule(alert: Alert) -> Json:
    return {
        "alert": alert.name,
        "expr": _Block(_any_of(alert.cases)),
        "for": span(alert.lasts),
        "labels": {"severity": alert.severity},
        "annotations": {"summary": alert.summary, "description": alert.action},
    }


def _any_of(cases: Sequence[str]) -> str:
    if len(cases) == 1:
        return cases[0]
    return "\nor ".join(f"(\n{indent(case, '  ')}\n)" if "\n" in case else case for case in cases)


class _Block(str):
    """Text that YAML shows line by line."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(
    _Block, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", str(text), "|")
)
