"""All that an attendee sends: a name, and the capacity keys of one model."""

import re
import unicodedata
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, create_model

from vorq_lab.daemon.config import LIMITS, Config, Limits
from vorq_lab.daemon.loader import ConfigError, config_from
from vorq_lab.errors import InputError
from vorq_lab.scenario.checked import Checked
from vorq_lab.scenario.model import Scenario

MAX_NAME = 32
MAX_COUNT = 10_000
MAX_TRIES = 20
MAX_WINDOWS = 4
MAX_SECONDS = 86_400
BOT_PREFIX = "bot: "

Bounded = Annotated[int, Field(strict=True, ge=1, le=MAX_COUNT)]
Seconds = Annotated[float, Field(strict=True, ge=1, le=MAX_SECONDS)]
WindowName = Annotated[str, Field(max_length=8)]

# Unseen, but part of many emoji, of some flags, and of words in Persian and in Indian scripts.
_JOINERS = re.compile(r"[\u200c\u200d\U000e0020-\U000e007f]")


def _bounded(key: str) -> Any:
    """Return the type and default of a limit: what vorqd takes, within the room's own bounds."""
    limit, default = LIMITS[key], getattr(Limits(), key)
    if limit.kind == "windows":
        return dict[WindowName, Bounded], Field(max_length=MAX_WINDOWS, default_factory=dict)
    kind: Any = Seconds
    if limit.kind == "count":
        most = MAX_COUNT if key == "concurrency" else MAX_TRIES
        kind = Annotated[int, Field(strict=True, ge=limit.least, le=most)]
    return (kind | None if limit.optional else kind), default


_FIELDS: dict[str, Any] = {"capacity": (Bounded | None, None)} | {k: _bounded(k) for k in LIMITS}
if TYPE_CHECKING:
    _Keys = Any  # Its fields come from LIMITS, which a type checker cannot read.
else:
    _Keys = create_model("_Keys", __base__=Checked, **_FIELDS)


class HandIn(_Keys):  # type: ignore[misc]
    """The bounds keep any one config from slowing a round. The round names the model and SLA."""

    @classmethod
    def of(cls, config: "Config | HandIn") -> Self:
        if isinstance(config, cls):
            return config
        if not isinstance(config, Config) or len(config.entries) != 1:
            raise InputError("Hand in a config of one model, such as make_config(capacity=4).")
        return cls(capacity=config.stated_capacity, **asdict(config.models[-1].limits))

    def config_for(self, template: Config) -> Config:
        """Give these limits to each of a round's models, as vorqd's loader would take them."""
        keys: dict[str, Any] = self.model_dump(exclude={"capacity"})
        models = tuple(replace(entry, limits=Limits(**keys)) for entry in template.entries.values())
        draft = replace(template, models=models, stated_capacity=self.capacity)
        return config_from(draft.to_mapping())

    def config_in(self, template: Scenario) -> Config:
        """Return the config for a round, or say why vorqd would refuse it there."""
        try:
            return self.config_for(template.providers[0].config)
        except ConfigError as error:
            key = error.path.rpartition(".")[2]
            raise InputError(
                f"In the {template.name} round, vorqd would refuse this: {key} {error.problem}"
            ) from None

    def in_words(self) -> str:
        """Return the keys that are set.

        >>> HandIn(capacity=8, rate_limit={"1m": 5}, timeout_s=280).in_words()
        'capacity: 8, rate_limit: {1m: 5}, timeout_s: 280'
        """
        keys = self.model_dump(exclude_defaults=True).items()
        return ", ".join(f"{k}: {value}".removesuffix(".0") for k, value in keys).replace("'", "")


def clean_name(name: object) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split()) if isinstance(name, str) else ""
    seen = _JOINERS.sub("", name)
    if not seen.strip() or len(name) > MAX_NAME or not seen.isprintable():
        raise InputError(f"A name must be 1 to {MAX_NAME} printable characters.")
    if name.lower().startswith(BOT_PREFIX.strip()):
        raise InputError(f"Names that start with {BOT_PREFIX.strip()!r} are kept for the bots.")
    return name
