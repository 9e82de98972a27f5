"""A vorqd.yaml as its owner wrote it."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import yaml

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import ConfigError, config_from, resolved
from vorq_lab.errors import InputError
from vorq_lab.files import MAX_FILE_BYTES, Readable, Upload, load_yaml, read_text
from vorq_lab.inputs.yaml_tree import YamlNode, parse_tree

_TEMPLATE = re.compile(r"\{\{-?\s*(?:\.(?:Values|Release|Files|Chart)|include|toYaml|range|if)\b")
_MODELS_KEY = re.compile(r"""(?:^|[{,])\s*["']?models["']?\s*:""", re.MULTILINE)


@dataclass(frozen=True)
class ConfigFile:
    """Only `config` may be shown or sent anywhere. The text and the document hold secrets."""

    source: str
    config: Config
    text: str = field(repr=False)
    document: dict[Any, Any] = field(repr=False)
    path: Path | None = None

    @classmethod
    def parse(cls, text: str, source: str = "vorqd.yaml", path: Path | None = None) -> Self:
        try:
            document = load_yaml(text, source)
            config = config_from(document, source=source, env=os.environ)
        except InputError:
            if wrapped := _how_wrapped(text):
                raise InputError(f"{source}: {wrapped}") from None
            raise
        for i, entry in enumerate(config.models):
            if not re.fullmatch(r"[^\x00-\x1f\x7f-\x9f]{1,200}", entry.model):
                problem = "must be 1 to 200 characters, with no control character among them."
                raise ConfigError(f"models[{i}].model", problem, source)
        return cls(source, config, text, document, path)

    @classmethod
    def of(cls, given: "Source") -> "ConfigFile":
        if isinstance(given, ConfigFile):
            return given
        if isinstance(given, Config):
            return cls.parse(yaml.safe_dump(given.to_mapping(), sort_keys=False), "the config")
        if isinstance(given, Upload):
            return cls.parse(read_text(given), given.name)
        # The text itself, which no message may take for a file's name.
        if "\n" in str(given) or str(given).lstrip().startswith("{"):
            return cls.parse(str(given))
        return cls.parse(read_text(given), str(given), Path(given))

    @cached_property
    def tree(self) -> YamlNode:
        return parse_tree(self.text)

    def index(self, model: str) -> int:
        """Return the place in `models` of the item whose limits apply to a model."""
        return max(i for i, entry in enumerate(self.config.models) if entry.model == model)

    def item(self, model: str) -> dict[Any, Any]:
        item: dict[Any, Any] = self.document["models"][self.index(model)]
        return item

    def address(self, model: str) -> str | None:
        """Return the server that a model's requests go to. It is compared, and never shown."""
        backend = self.item(model)["backend"]
        request = backend.get("request")
        url = backend.get("base_url") or (isinstance(request, dict) and request.get("url"))
        if not isinstance(url, str):
            return None
        server = re.sub(r"^\w+://([^/]*@)?", "", resolved(url, os.environ)).partition("/")[0]
        return server.lower().replace("localhost", "127.0.0.1")


Source = ConfigFile | Config | Readable  # A path, or the file's text, or a config.


def _how_wrapped(text: str) -> str | None:
    """Say where the config is, in a file that was made to deploy it."""
    if len(text) > MAX_FILE_BYTES:
        return None
    if _TEMPLATE.search(text):
        return "is a Helm template. Run `helm template`, and save the config that it prints."
    try:
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError):
        return None
    for document in documents:
        top = _children(document)
        if "models" in top:
            return None
        kind = top["kind"].value if "kind" in top else None
        outer = f"a Kubernetes {kind}" if kind in ("ConfigMap", "Secret") else "another document"
        if found := _find_config(document):
            keys, node = found
            return (
                f"holds the config inside {outer}, under `{'.'.join(keys)}` at line "
                f"{node.start_mark.line + 1}. Save that part as a file of its own, and give that."
            )
        if kind == "Secret" and len(documents) == 1:
            return f"is {outer}. Decode the config in its `data`, and give that as a file."
    return None


def _find_config(document: yaml.Node) -> tuple[list[str], yaml.Node] | None:
    """Return the keys that lead to a config, which may be a mapping or a block of text."""
    places: list[tuple[list[str], yaml.Node]] = [([], document)]
    seen = set()  # An alias leads to a node again.
    for keys, node in places:
        if node in seen:
            continue
        seen.add(node)
        children = _children(node)
        is_text = isinstance(node.value, str) and _MODELS_KEY.search(node.value)
        if keys and (is_text or children.keys() >= {"provider", "models"}):
            return keys, node
        places += [([*keys, key], child) for key, child in children.items()]
    return None


def _children(node: yaml.Node) -> dict[str, yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return {key.value: value for key, value in node.value if isinstance(key.value, str)}
    if isinstance(node, yaml.SequenceNode):
        return {str(place): value for place, value in enumerate(node.value)}
    return {}
