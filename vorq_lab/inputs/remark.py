"""Something to tell the reader, before it is put into words."""

from typing import Any


class Remark:
    def __init__(self, kind: str, /, **facts: Any) -> None:
        self.kind, self.facts = kind, facts

    def __repr__(self) -> str:
        return f"Remark({self.kind!r}, {self.facts})"
