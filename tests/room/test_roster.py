"""A cohort's records: sent to a room or saved as files, and read by the host."""

import csv
import io
import json

import pytest

from harness.tools import vorq_lab
from vorq_lab import InputError
from vorq_lab.progress.readiness import situations
from vorq_lab.room.client import send_record
from vorq_lab.room.roster_sources import read_records

pytestmark = pytest.mark.slow

FORMULA = "=1+1"


def record(name, chosen, wrong_answers=0, solved=True, seed=7):
    answers = [situation.answer for situation in situations(seed)]
    guess = {"question": "How many?", "choices": ["1", "4", FORMULA], "answer": "1"}
    return {
        **{"version": 1, "name": name, "predictions": {"1": guess | {"chosen": chosen}}},
        "exercises": {"10": {"tries": 2, "solved": solved}, "2": {"tries": 1, "solved": True}},
        "readiness": {"seed": seed, "answers": ["?"] * wrong_answers + answers[wrong_answers:]},
    }


COHORT = [
    record("ada", "1"),
    record("@bo", FORMULA, wrong_answers=2, solved=False, seed=8),
    record("Zoë", FORMULA, wrong_answers=1),
    record("cy", "4"),
]


def send_all(room, be_user):
    for sent in COHORT:
        be_user(sent["name"])
        assert sent["name"] in send_record(sent, room.url, room.code, sent["name"])


def test_a_room_its_file_and_saved_records_give_one_roster(room, be_user, tmp_path):
    send_all(room, be_user)
    (tmp_path / "sent").mkdir()
    for i, saved in enumerate(COHORT):
        (tmp_path / "sent" / f"{i}.json").write_text(json.dumps(saved))
    text = room.ask("GET", "host/roster.csv", room.host).text
    for source in (f"{room.url}/host#{room.host}", "room.sqlite", "sent"):
        vorq_lab("roster", source, "-o", "roster.csv", cwd=tmp_path, check=True)
        assert (tmp_path / "roster.csv").read_bytes().decode() == text

    bo, ada, _, zoe, last = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    assert [row["ready"] for row in (ada, zoe, bo)] == ["yes", "yes", "no"]
    assert (bo["name"], bo["lesson 1 guess"]) == ("'@bo", f"'{FORMULA}")
    assert (bo["readiness score (of 8)"], bo["lesson 10 exercise"]) == ("6", "not solved")
    assert last["lesson 1 guess"] == f"'{FORMULA} (2 of 4)"
    assert last["topics missed"].startswith(f"{situations(7)[0].topic} (2 of 4)")
    assert [key for key in ada if key.endswith("tries")][1:] == [
        "lesson 2 tries",
        "lesson 10 tries",
    ]


@pytest.mark.parametrize("extra", [{"score": 8}, {"config": {"capacity": 4}}])
def test_a_record_brings_no_score_and_no_config(room, extra):
    token, sent = room.join("ada"), record("ada", "1", wrong_answers=8)
    for body in (sent | extra, sent | {"readiness": sent["readiness"] | extra}):
        assert room.ask("PUT", "seat/record", token, body).status_code == 422


def test_a_later_record_adds_to_the_seat_and_keeps_its_first_guess(room):
    send_record(record("ada", "4", solved=False), room.url, room.code, "ada")
    send_record(record("", "1") | {"readiness": None}, room.url, room.code)
    (ada,) = room.ask("GET", "host/roster", room.host).json()["people"]
    assert ada["name"] == "ada" and ada["readiness"]["score"] == 8
    assert ada["lessons"][0]["guess"] == "4" and ada["lessons"][2]["solved"]


def test_the_projector_gets_a_split_before_its_answer(room, be_user):
    assert room.ask("POST", "host/show", room.host, {"lesson": "1"}).status_code == 422
    send_all(room, be_user)
    room.order("show", {"lesson": "1"})
    split = room.board()["split"]
    assert [choice["count"] for choice in split["choices"]] == [1, 1, 2]
    assert split["answer"] is None and split["commonest_wrong"] is None
    room.order("show", {"lesson": "1", "answer": True})
    assert room.board()["split"]["answer"] == "1"


def test_a_file_that_windows_saved_reads_the_same(tmp_path):
    text = json.dumps(COHORT[2], indent=1, ensure_ascii=False)
    (tmp_path / "clean.json").write_text(text, "utf-8")
    (tmp_path / "sent").mkdir()
    (tmp_path / "sent/SAVED.JSON").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_records([f"{tmp_path}/sent"]) == read_records([f"{tmp_path}/clean.json"])


@pytest.mark.parametrize(
    ("text", "says"), [("{}", "no version"), ("capacity: 4", "not a progress record")]
)
def test_another_file_is_refused_by_name(tmp_path, text, says):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=rf"other\.json: .*{says}"):
        read_records([str(tmp_path)])


def test_the_hosts_token_is_not_shown_in_an_error(room):
    refused = vorq_lab("roster", f"{room.url}/projector#{room.projector}")
    assert refused.returncode == 2 and room.projector not in refused.stderr


@pytest.mark.parametrize("ids", [({}, {}), ({"id": "a" * 32}, {"id": "b" * 32})])
def test_namesakes_are_kept_apart(tmp_path, ids):
    for i, more in enumerate(ids):
        saved = record("Sam", "1", solved=bool(i)) | more | {"version": 2 if more else 1}
        (tmp_path / f"{i}.json").write_text(json.dumps(saved))
    records = read_records([str(tmp_path), str(tmp_path / "0.json")])
    solved = {name: each.exercises["10"].solved for name, each in records.items()}
    assert solved == {"Sam": False, "Sam (2)": True}


def test_one_person_under_two_names_has_one_row(room, tmp_path):
    own = {"version": 2, "id": "a" * 32}
    send_record(record("Sam", "4", solved=False) | own, room.url, room.code, "Sam")
    (tmp_path / "later.json").write_text(json.dumps(record("Sam K", "1") | own))
    (sam,) = read_records([f"{tmp_path}/room.sqlite", f"{tmp_path}/later.json"]).values()
    assert sam.exercises["10"].solved and sam.predictions["1"].chosen == "4"
