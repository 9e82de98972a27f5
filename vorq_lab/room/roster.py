"""A cohort at a glance: who is ready, and what the group gets wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import inf

from vorq_lab.files import Json
from vorq_lab.progress.readiness import Marks, judge
from vorq_lab.progress.record import SITUATIONS, Attempts, Guess, Record
from vorq_lab.room.export import spreadsheet

Records = Mapping[str, Record | None]  # By name. Someone who has sent nothing has None.


def roster(records: Records) -> Json:
    """Readiness is judged here from each seed and its answers. No record brings a score."""
    sent = {name: record or Record() for name, record in records.items()}
    judged = {name: judge(record.readiness) for name, record in sent.items() if record.readiness}
    in_order = in_course_order(sent.values())
    marks = [mark for result in judged.values() for mark in result.marks]
    missed = Counter((m.situation.topic, m.situation.lesson) for m in marks if not m.right)
    return {
        "lessons": [{"lesson": lesson, "split": split(records, lesson)} for lesson in in_order],
        "people": [
            {
                "name": name,
                "readiness": _readiness(judged[name]) if name in judged else None,
                "lessons": [
                    _lesson(record.predictions.get(lesson), record.exercises.get(lesson))
                    for lesson in in_order
                ],
            }
            for name, record in sorted(sent.items(), key=lambda item: item[0].casefold())
        ],
        "missed": [
            {"topic": topic, "lesson": lesson, "count": count, "of": len(judged)}
            for (topic, lesson), count in missed.most_common()
        ],
    }


def in_course_order(records: Iterable[Record]) -> list[str]:
    """Return the lessons that the records name: the numbered ones, and then a host's own."""
    lessons = {lesson for record in records for lesson in (*record.predictions, *record.exercises)}
    return sorted(lessons, key=_place_in_course)


def _place_in_course(lesson: str) -> tuple[float, str]:
    numbered = re.fullmatch(r"(\d+)[a-z]?", lesson)
    return int(numbered[1]) if numbered else inf, lesson


def split(records: Records, lesson: str) -> Json | None:
    """Return how a lesson's guesses divide, among those who were asked its commonest question."""
    sent = [record.predictions for record in records.values() if record]
    guesses = [predictions[lesson] for predictions in sent if lesson in predictions]
    if not guesses:
        return None
    asked = Counter((guess.question, guess.choices, guess.answer) for guess in guesses)
    question, choices, answer = asked.most_common(1)[0][0]
    counts = Counter(g.chosen for g in guesses if (g.question, g.choices) == (question, choices))
    return {
        "lesson": lesson,
        "question": question,
        "choices": [{"text": choice, "count": counts[choice]} for choice in choices],
        "guesses": counts.total(),
        "answer": answer,
        "commonest_wrong": next(
            ({"text": text, "count": n} for text, n in counts.most_common() if text != answer), None
        ),
    }


def roster_csv(table: Json) -> str:
    """Return a row for each person, and a last one with the commonest wrong answers."""
    header = ["name", "ready", f"readiness score (of {SITUATIONS})", "topics missed", "revisit"]
    missed = "; ".join(f"{m['topic']} ({m['count']} of {m['of']})" for m in table["missed"])
    last: list[object] = ["(commonest wrong answers)", "", "", missed, ""]
    for lesson in table["lessons"]:
        parts = ("guess", "guess right", "exercise", "tries")
        header += [f"lesson {lesson['lesson']} {part}" for part in parts]
        wrong = lesson["split"] and lesson["split"]["commonest_wrong"]
        said = wrong and f"{wrong['text']} ({wrong['count']} of {lesson['split']['guesses']})"
        last += [said or "", "", "", ""]
    return spreadsheet([header, *map(_row, table["people"]), last])


def _readiness(result: Marks) -> Json:
    return {
        "score": result.score,
        "of": SITUATIONS,
        "ready": result.ready,
        "revisit": result.revisit,
        "missed": [mark.situation.topic for mark in result.marks if not mark.right],
    }


def _lesson(guess: Guess | None, attempts: Attempts | None) -> Json:
    return {
        "guess": guess and guess.chosen,
        "right": guess and guess.chosen == guess.answer,
        "solved": attempts and attempts.solved,
        "tries": attempts and attempts.tries,
    }


def _row(person: Json) -> Sequence[object]:
    yes_or_no = {True: "yes", False: "no", None: ""}
    row = [person["name"], "", "", "", ""]
    if check := person["readiness"]:
        revisit = "; ".join(f"lesson {lesson}" for lesson in check["revisit"])
        row[1:] = yes_or_no[check["ready"]], check["score"], "; ".join(check["missed"]), revisit
    for lesson in person["lessons"]:
        solved = {True: "solved", False: "not solved", None: ""}[lesson["solved"]]
        row += [lesson["guess"] or "", yes_or_no[lesson["right"]], solved, lesson["tries"] or ""]
    return row
