"""The base of a scenario's parts, and one clear message for whatever is wrong with one."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from vorq_lab.errors import InputError, did_you_mean

_PLAIN = {
    "missing": "is required",
    "model_type": "must be a mapping",
    "model_attributes_type": "must be a mapping",
    "dict_type": "must be a mapping",
    "tuple_type": "must be a list",
    "too_short": "must not be empty",
    "string_type": "must be text; put it in quotes",
    "string_pattern_mismatch": "must be one line of text",
    "int_type": "must be a whole number",
    "float_type": "must be a number",
    "bool_type": "must be true or false",
    "union_tag_not_found": "must be a mapping",
}
_LISTS_OF_KINDS = ("demand", "incidents")

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass as _Explaining
else:

    class _Explaining(type(BaseModel)):
        # Not in __init__, which pydantic would then call for each nested part as well.
        def __call__(cls, /, **keys):
            try:
                return super().__call__(**keys)
            except ValidationError as error:
                raise InputError(explain(error)) from None


class Checked(BaseModel, metaclass=_Explaining):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some keys changed."""
        return type(self)(**dict(self) | changes)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        known = cls.model_fields
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                says = f"is not a key. The keys here are {', '.join(known)}."
                context = {"key": str(key), "error": says + did_you_mean(key, known)}
                raise PydanticCustomError("unknown_key", "{error}", context)
        return given


def explain(error: ValidationError) -> str:
    """Put the first problem that pydantic found in words: the key, and what it allows."""
    first = error.errors()[0]
    steps = list(first["loc"])
    if len(steps) > 2 and steps[0] in _LISTS_OF_KINDS:
        del steps[2]  # pydantic also lists which kind it tried.
    steps = [step for step in steps if "[" not in str(step)]
    if first["type"] == "unknown_key":
        steps.append(first["ctx"]["key"])
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    problem = f"{path.lstrip('.')} {_allowed(first)}".strip()
    return problem if problem.endswith(("?", ".")) else f"{problem}."


def _allowed(problem: ErrorDetails) -> str:
    context = problem.get("ctx", {})
    if problem["type"] in ("value_error", "unknown_key"):
        return str(context["error"])
    if problem["type"] == "union_tag_invalid":
        kinds = context["expected_tags"].replace("'", "")
        return f"needs a kind, one of {kinds}.{did_you_mean(context['tag'], kinds.split(', '))}"
    message = (
        problem["msg"].removeprefix("Input ").removeprefix("String ").removeprefix("Dictionary ")
    )
    return _PLAIN.get(problem["type"], message.replace("should", "must"))
