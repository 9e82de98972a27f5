"""A vorqd.yaml as its owner wrote it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import config_from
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
        return cls(source, config, text, document, path)

    @classmethod
    def of(cls, given: "ConfigFile | Config | Readable") -> "ConfigFile":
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
