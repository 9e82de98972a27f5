"""Where each key and value of a YAML text stands. PyYAML's own nodes forget where an alias was."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

Place = tuple[str | int, ...]  # The keys and indexes that lead to a value.


@dataclass(eq=False)
class YamlNode:
    start: int  # In characters, from its anchor if it has one.
    end: int
    line: int  # Counted from 1.
    column: int
    text: str | None = None  # Of a scalar.
    anchor: str | None = None
    target: "YamlNode | None" = None  # Of an alias.
    is_mapping: bool = False
    is_flow: bool = False
    children: list["YamlNode"] = field(default_factory=list)  # A mapping's keys and values in turn.

    @property
    def pairs(self) -> list["YamlPair"]:
        keys, values = self.children[::2], self.children[1::2]
        return [YamlPair(self, key, value) for key, value in zip(keys, values, strict=True)]

    def find(self, step: object) -> "YamlPair | None":
        """Return what a loader would read under a key or an index, through aliases and merges."""
        node = self.target or self
        if not node.is_mapping:
            is_item = isinstance(step, int) and step < len(node.children)
            return YamlPair(node, node.children[step], node.children[step]) if is_item else None  # type: ignore[call-overload]
        own = [pair for pair in node.pairs if pair.key.text == str(step)]
        inherited = (merged.find(step) for merged in node.merged())
        return own[-1] if own else next(filter(None, inherited), None)

    def merged(self) -> Iterator["YamlNode"]:
        for pair in reversed(self.pairs):
            if pair.key.text == "<<":
                value = pair.value.target or pair.value
                yield from [value] if value.is_mapping else value.children

    def along(self, place: Sequence[object]) -> list["YamlPair"]:
        """Return the pairs that lead to a place, as far as they exist."""
        pairs, node = [], self
        for step in place:
            pair = node.find(step)
            if not pair:
                break
            pairs.append(pair)
            node = pair.value
        return pairs

    def walk(self) -> Iterator["YamlNode"]:
        yield self
        for child in self.children:
            yield from child.walk()


class YamlPair(NamedTuple):
    """A key with its value, in the mapping where it is written. A list's item is both."""

    home: YamlNode
    key: YamlNode
    value: YamlNode


def parse_tree(text: str) -> YamlNode:
    """Read a text that is known to be one valid document."""
    anchors: dict[str | None, YamlNode] = {}
    opened = [YamlNode(0, 0, 0, 0)]
    for event in yaml.parse(text, yaml.SafeLoader):
        marks: Any = event
        if isinstance(event, yaml.CollectionEndEvent):
            node = opened.pop()
            node.end = marks.end_mark.index if node.is_flow else node.children[-1].end
        elif isinstance(event, yaml.NodeEvent):
            start = marks.start_mark
            node = YamlNode(start.index, marks.end_mark.index, start.line + 1, start.column)
            opened[-1].children.append(node)
            if isinstance(event, yaml.AliasEvent):
                node.target = anchors[event.anchor]
                continue
            node.anchor = event.anchor
            anchors[event.anchor] = node
            if isinstance(event, yaml.ScalarEvent):
                node.text = event.value
            else:
                node.is_mapping = isinstance(event, yaml.MappingStartEvent)
                node.is_flow = bool(marks.flow_style)
                opened.append(node)
    return opened[0].children[0]
