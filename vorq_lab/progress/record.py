"""A reader's guesses, exercises and readiness check. It holds no config, and no score."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from vorq_lab.errors import InputError

FORMAT_VERSION = 2
MAX_BYTES = 32_000
MAX_LESSONS = 40
MAX_SEED = 2**32 - 1
SITUATIONS = 8

_PRINTABLE = r"^[^\p{Cc}]*$"
Short = Annotated[str, Field(max_length=80, pattern=_PRINTABLE)]
LessonName = Annotated[str, Field(min_length=1, max_length=80, pattern=_PRINTABLE)]


class NewerRecord(InputError):
    """A record that a later release may have written, and so is not damaged."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Guess(_Strict):
    question: Annotated[str, Field(max_length=600)]
    choices: Annotated[tuple[Short, ...], Field(min_length=2, max_length=8)]
    chosen: Short
    answer: Short

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if not {self.chosen, self.answer} <= set(self.choices):
            raise ValueError("the guess and the answer must be among the choices")
        return self


class Attempts(_Strict):
    tries: Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
    solved: Annotated[bool, Field(strict=True)]


class Readiness(_Strict):
    """The seed gives the situations again, so whoever reads this can judge the answers."""

    seed: Annotated[int, Field(strict=True, ge=0, le=MAX_SEED)]
    answers: Annotated[tuple[Short, ...], Field(min_length=SITUATIONS, max_length=SITUATIONS)]


class Record(_Strict):
    """`id` tells namesakes apart. Format 1 had none, and is otherwise the same."""

    version: Annotated[Literal[1, 2], AfterValidator(lambda _: FORMAT_VERSION)] = 2
    id: Annotated[str, Field(pattern=r"^([0-9a-f]{32})?$")] = ""
    name: Short = ""
    predictions: Annotated[dict[LessonName, Guess], Field(max_length=MAX_LESSONS)] = {}
    exercises: Annotated[dict[LessonName, Attempts], Field(max_length=MAX_LESSONS)] = {}
    readiness: Readiness | None = None

    def to_text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def merged(self, newer: "Record") -> "Record":
        """Add a later record. A first guess stands, and an exercise once solved stays solved."""
        exercises = self.exercises | newer.exercises
        for lesson in self.exercises.keys() & newer.exercises.keys():
            both = (self.exercises[lesson], newer.exercises[lesson])
            exercises[lesson] = Attempts(
                tries=max(a.tries for a in both), solved=any(a.solved for a in both)
            )
        return record_from(
            {
                "id": newer.id or self.id,
                "name": newer.name or self.name,
                "predictions": newer.predictions | self.predictions,
                "exercises": exercises,
                "readiness": newer.readiness or self.readiness,
            }
        )


def parse_record(text: str | bytes, source: str = "the record") -> Record:
    """Read a record's JSON text."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{source}: is larger than a progress record's {MAX_BYTES:,} bytes.")
    try:
        record = Record.model_validate_json(text)
    except ValidationError as error:
        raise _refusal(error, source) from None
    if "version" not in record.model_fields_set:
        raise InputError(f"{source}: is not a progress record, because it has no version.")
    return record


def record_from(mapping: object, source: str = "the record") -> Record:
    """Read a record that is already a dict."""
    try:
        return Record.model_validate(mapping)
    except ValidationError as error:
        raise _refusal(error, source) from None


def _refusal(error: ValidationError, source: str) -> InputError:
    problems = error.errors(include_input=False)
    if any(problem["loc"] == ("version",) for problem in problems):
        return NewerRecord(
            f"{source}: version must be 1 or {FORMAT_VERSION}. A higher one needs a newer VORQ Lab."
        )
    where = ".".join(map(str, problems[0]["loc"]))[:100]
    at = f", at {where!r}" if where else ""
    return InputError(f"{source}: is not a progress record{at}. {problems[0]['msg']}.")
