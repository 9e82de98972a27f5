"""A vorqd.yaml as its owner wrote it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import ConfigError, config_from, resolved
from vorq_lab.files import Readable, Upload, load_yaml, read_text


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
        document = load_yaml(text, source)
        config = config_from(document, source=source, env=os.environ)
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

    def item(self, model: str) -> dict[Any, Any]:
        """Return the item of `models` whose limits apply to a model."""
        items: list[dict[Any, Any]] = self.document["models"]
        names = [entry.model for entry in self.config.models]
        return dict(zip(names, items, strict=True))[model]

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
