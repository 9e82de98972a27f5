"""Changes a YAML text in place, one key at a time, until it reads as a given document.

A key that several places share through an anchor is changed where it is written, if that suits
them all. If not, the one place that needs another value gets a key of its own.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from math import inf
from typing import Any, NamedTuple

import yaml

from vorq_lab.files import FastLoader
from vorq_lab.inputs.yaml_tree import Place, YamlNode, YamlPair, parse_tree

_ABSENT: Any = type("Absent", (), {})()
MOST_PATCHES = 2000


class Mismatch(NamedTuple):
    place: Place
    have: Any
    want: Any


def patched_text(text: str, wanted: dict[Any, Any], sections: Collection[str]) -> str | None:
    """Return None if no patch was found. Only the `sections` of the top level are compared."""

    def mismatches(candidate: str) -> list[Mismatch]:
        have = yaml.load(candidate, FastLoader)
        spare = {key: have[key] for key in have.keys() & wanted.keys() if key not in sections}
        return list(_mismatches(have, wanted | spare, ()))

    def helps_all(candidate: str, before: list[Mismatch]) -> bool:
        with suppress(yaml.YAMLError):
            return {each.place for each in mismatches(candidate)} < {each.place for each in before}
        return False

    text = _without_repeated_keys(text)
    with suppress(yaml.YAMLError):  # Its message would quote the file, secrets and all.
        for _ in range(MOST_PATCHES):
            left = mismatches(text)
            if not left:
                return text
            *shared, own = Patcher(text, wanted).patches(left)
            text = next((each for each in shared if helps_all(each, left)), own)
    return None


def _mismatches(have: Any, want: Any, place: Place) -> Iterator[Mismatch]:
    if isinstance(have, dict) and isinstance(want, dict):
        for key in {**have, **want}:
            yield from _mismatches(have.get(key, _ABSENT), want.get(key, _ABSENT), (*place, key))
    elif isinstance(have, list) and isinstance(want, list) and len(have) == len(want):
        for i, items in enumerate(zip(have, want, strict=True)):
            yield from _mismatches(*items, (*place, i))
    elif have != want and repr(have) != repr(want):  # The second test lets a NaN be.
        yield Mismatch(place, have, want)


def _without_repeated_keys(text: str) -> str:
    for node in parse_tree(text).walk():
        pairs = node.pairs if node.is_mapping else []
        for pair in pairs:
            if pair.key.text not in (None, "<<") and node.find(pair.key.text) != pair:
                return _without_repeated_keys(Patcher(text, {}).deleted(pair))
    return text


class Patcher:
    def __init__(self, text: str, wanted: dict[Any, Any]) -> None:
        self._text, self._wanted, self._root = text, wanted, parse_tree(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._is_json = bool(re.match(r'\s*\{\s*"', text))

    def patches(self, mismatches: list[Mismatch]) -> list[str]:
        """Return texts that mend the first mismatch. The last of them changes no other place."""
        place = mismatches[0].place
        pairs = self._root.along(place)
        in_place = self._where_written(mismatches, pairs)
        parents = [self._root, *(pair.value for pair in pairs)]
        for depth, parent in enumerate(parents[: len(place)]):
            is_inherited = depth < len(pairs) and pairs[depth].home is not parent
            if parent.target or is_inherited:
                return [in_place, self._overridden(parent, place[: depth + 1])]
        return [in_place]

    def _where_written(self, mismatches: list[Mismatch], pairs: list[YamlPair]) -> str:
        place, have, want = mismatches[0]
        if have is _ABSENT:
            parent = pairs[-1].value if pairs else self._root
            return self._added(parent.target or parent, place[-1], self._written(want))
        if want is not _ABSENT:
            return self._replaced(pairs[-1].value, self._written(want))
        new = [m.place[-1] for m in mismatches if m.have is _ABSENT and m.place[:-1] == place[:-1]]
        renamed = get_close_matches(str(place[-1]), list(map(str, new)), n=1, cutoff=0.3)
        if not renamed:
            return self.deleted(pairs[-1])
        key = pairs[-1].key
        written = self._text[key.start : key.end]
        return self._spliced(key.start, key.end, written.replace(key.text or "", renamed[0]))

    def _overridden(self, parent: YamlNode, place: Place) -> str:
        """Give `parent` a value of its own for the last key of a place."""
        whole = self._wanted
        for step in place[:-1]:
            whole = whole[step]
        key = place[-1]
        if not isinstance(whole, dict) or key not in whole:
            return self._replaced(parent, self._written(whole))
        value = self._written(whole[key])
        if not parent.target:
            return self._added(parent, key, value)
        alias = self._text[parent.start : parent.end]
        return self._replaced(parent, f"{{<<: {alias}, {key}: {value}}}")

    def _replaced(self, node: YamlNode, value: str) -> str:
        anchor = f"&{node.anchor} " if node.anchor else ""
        gap = " " if node.start == node.end else ""
        return self._spliced(node.start, node.end, f"{gap}{anchor}{value}")

    def _added(self, mapping: YamlNode, key: object, value: str) -> str:
        pair = f"{json.dumps(key) if self._is_json else key}: {value}"
        if not mapping.children:
            return self._spliced(mapping.end - 1, mapping.end - 1, pair)
        last = mapping.pairs[-1]
        new_line = self._newline + " " * last.key.column
        if mapping.is_flow:
            before = self._text[last.key.start - last.key.column : last.key.start]
            gap = " " if before.strip() else new_line
            return self._spliced(last.value.end, last.value.end, f",{gap}{pair}")
        for _, key_node, value_node in reversed(mapping.pairs):
            if "\n" not in self._text[key_node.start : value_node.end]:
                end = self._line_end(value_node.end)
                return self._spliced(end, end, new_line + pair)
        first = mapping.children[0]
        return self._spliced(first.start, first.start, pair + new_line)

    def deleted(self, pair: YamlPair) -> str:
        mapping, key, value = pair
        if mapping.is_flow:
            after = re.compile(r"\s*,\s*").match(self._text, value.end)
            before = re.search(r",\s*$", self._text[: key.start])
            start = before.start() if before and not after else key.start
            return self._spliced(start, after.end() if after else value.end, "")
        start, end = key.start - key.column, self._line_end(value.end - 1)
        lines = self._comments(key, value, end)
        if len(mapping.children) == 2:
            lines.insert(0, "{}")
        if lines or self._text[start : key.start].strip():
            return self._spliced(key.start, end, (self._newline + " " * key.column).join(lines))
        return self._spliced(start, end + len(self._newline), "")

    def _comments(self, key: YamlNode, value: YamlNode, end: int) -> list[str]:
        """Return the comments among a pair's lines. A # inside a value is none."""
        gaps, at = [], key.end
        for scalar in (node for node in value.walk() if node.text is not None):
            gaps.append(self._text[at : scalar.start])
            at = scalar.end
        gaps.append(self._text[at:end])
        return re.findall(r"#[^\r\n]*", "\n".join(gaps))

    def _line_end(self, at: int) -> int:
        found = re.compile(r"\r?\n|\Z").search(self._text, at)
        assert found
        return found.start()

    def _written(self, value: Any) -> str:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        as_item = yaml.safe_dump([value], default_flow_style=True, width=inf, sort_keys=False)
        in_yaml = as_item.strip()[1:-1]
        needs_json = self._is_json or "\n" in in_yaml  # JSON is YAML too, and keeps to one line.
        return json.dumps(value, ensure_ascii=False, default=str) if needs_json else in_yaml

    def _spliced(self, start: int, end: int, new: str) -> str:
        return self._text[:start] + new + self._text[end:]
