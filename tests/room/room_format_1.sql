-- A room as format 1 stored it. Every later release must open it, so never edit it.
BEGIN TRANSACTION;
CREATE TABLE reputations (name TEXT PRIMARY KEY, reputation INTEGER NOT NULL);
INSERT INTO "reputations" VALUES('Zoë',580);
INSERT INTO "reputations" VALUES('bot: cautious',525);
CREATE TABLE room (code TEXT NOT NULL, host_token TEXT NOT NULL, projector_token TEXT NOT NULL);
INSERT INTO "room" VALUES('ABC234','not-a-secret-host','not-a-secret-projector');
CREATE TABLE rounds (number INTEGER PRIMARY KEY, scenario TEXT NOT NULL, result TEXT);
INSERT INTO "rounds" VALUES(1,'version: 1
name: short
about: ''''
duration: 30m
seed: 58941429480690
providers:
- name: Zoë
  reputation: 500
  ceiling: 20
  listed: true
  config:
    provider:
      capacity: 20
    models:
    - model: example/chat
      slas:
        1h: {}
      backend:
        concurrency: 4
        timeout_s: 280.0
  backend:
    job_time: 3m
    p95: null
    samples: []
    slots: 4
    error_rate: 0.0
  backends: {}
- name: ''bot: cautious''
  reputation: 500
  ceiling: 20
  listed: true
  config:
    provider: {}
    models:
    - model: example/chat
      slas:
        1h: {}
      backend:
        concurrency: 2
  backend:
    job_time: 3m
    p95: null
    samples: []
    slots: 4
    error_rate: 0.0
  backends: {}
demand:
- kind: steady
  model: example/chat
  sla: 1h
  at: 0s
  designated: null
  registry: A
  per_hour: 160.0
  until: null
incidents:
- kind: outage
  at: 723s
  provider: null
  lasts: 12m
  factor: 3.0
keeper:
  every: 1m
  after: 1s
','{"number": 1, "name": "short", "clock": "0:30:00", "progress": 1.0, "incident": null, "ranking": [{"rank": 1, "name": "Zo\u00eb", "settled": 16, "free_fails": 32, "penalties": 0, "reputation": 580, "grant": 11}, {"rank": 2, "name": "bot: cautious", "settled": 5, "free_fails": 13, "penalties": 0, "reputation": 525, "grant": 1}], "feed": [], "costs": {"Zo\u00eb": "Slots spent on jobs that never settled, in hung attempts, backoffs or too late: about 2 jobs.", "bot: cautious": "A grant too small to fill your backend: about 16 jobs."}}');
CREATE TABLE seats (name TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, hand_in TEXT);
INSERT INTO "seats" VALUES('Zoë','3a6842796b7c1444437fc87e7dadd8a38e03a2a9b6885aeb0c6decbf69121bde','{"capacity": 20, "concurrency": 4, "rate_limit": {}, "retries": 0, "retry_backoff_s": 30, "retry_backoff_max_s": 900, "timeout_s": 280.0, "trip_after": 3, "trip_cooldown_s": 60}');
COMMIT;
PRAGMA application_id = 1448038993;
PRAGMA user_version = 1;
