"""The room's tables. A new file starts as format 1 and takes every migration in turn."""

APPLICATION_ID = 0x564F5251  # "VORQ"

FORMAT_1 = f"""
CREATE TABLE room (code TEXT NOT NULL, host_token TEXT NOT NULL, projector_token TEXT NOT NULL);
CREATE TABLE seats (name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, hand_in TEXT);
CREATE TABLE reputations (name TEXT PRIMARY KEY, reputation INTEGER NOT NULL);
CREATE TABLE rounds (number INTEGER PRIMARY KEY, scenario TEXT NOT NULL, result TEXT);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
"""

# A seat gets an id that is never used again, so that results follow the person and not the name.
_TO_FORMAT_2 = """
ALTER TABLE room ADD COLUMN next_round TEXT;
ALTER TABLE room ADD COLUMN was_reset INTEGER NOT NULL DEFAULT 0;
ALTER TABLE seats RENAME TO old_seats;
CREATE TABLE seats (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    token_hash TEXT NOT NULL UNIQUE,
    hand_in TEXT,
    handed_in_for INTEGER NOT NULL DEFAULT 0,
    moving INTEGER NOT NULL DEFAULT 0,
    record TEXT
);
INSERT INTO seats (name, token_hash, hand_in, handed_in_for)
    SELECT name, token_hash, hand_in, hand_in IS NOT NULL FROM old_seats;
DROP TABLE old_seats;
CREATE TABLE lost_seats (token_hash TEXT PRIMARY KEY, why TEXT NOT NULL);
CREATE TABLE players (
    round INTEGER NOT NULL, name TEXT NOT NULL, seat INTEGER, cost TEXT, PRIMARY KEY (round, name)
);
INSERT INTO players
    SELECT number, cost.key, (SELECT id FROM seats WHERE name = cost.key), cost.value
    FROM rounds, json_each(rounds.result, '$.costs') AS cost WHERE cost.key NOT LIKE 'bot: %';
INSERT INTO players
    SELECT number, name, id, NULL FROM rounds, seats WHERE result IS NULL AND hand_in IS NOT NULL;
PRAGMA user_version = 2;
"""

MIGRATIONS = {1: _TO_FORMAT_2}  # By the format that each starts from.
FORMAT_VERSION = len(MIGRATIONS) + 1
