"""Random nights of the real vorqd, where the truth is known, and the ways that logs are saved."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

from harness.providers import random_provider
from harness.random_scenarios import KINDS
from vorq_lab import Scenario, make_config
from vorq_lab.daemon.events import Crashed, Stranded
from vorq_lab.durations import clock_time
from vorq_lab.files import Upload
from vorq_lab.forecasting.preparing import playable
from vorq_lab.inputs.config_file import ConfigFile
from vorq_lab.inputs.options import RehearseOptions
from vorq_lab.rehearsing.api import planned_day
from vorq_lab.sim.tally import tallied

CAUSES = ("hang", "outage", "slowdown", "overclaim", "downtime", "none")
DUSK = datetime(2025, 12, 31, 23, 30, tzinfo=UTC)  # So that a night crosses into a new year.
NOISE = 'nginx: GET /health 200 {"logger": "access", "event": "claimed"}'


def _json_file(at, line):
    return json.dumps({"log": f"{line}\n", "stream": "stderr", "time": f"{at:%FT%T.%f}000Z"})


def millis(at):
    return round(at.timestamp() * 1000)


def _parsed(line):
    return json.loads(line) if line.startswith("{") else line


def _journal_json(at, line):
    micros = str(round(at.timestamp() * 1e6))
    return json.dumps({"__REALTIME_TIMESTAMP": micros, "_PID": "812", "MESSAGE": line})


SAVERS = {
    "journalctl": lambda at, line: f"{at:%b %d %T} gpu-1 vorqd[812]: {line}",
    "journalctl -o short-iso": lambda at, line: f"{at:%FT%T%z} gpu-1 vorqd[812]: {line}",
    "journalctl -o short-full": lambda at, line: f"{at:%a %F %T} UTC gpu-1 vorqd[812]: {line}",
    "journalctl -o short-unix": lambda at, line: f"{at.timestamp():.6f} gpu-1 vorqd[812]: {line}",
    "journalctl -o json": _journal_json,
    "docker logs -t": lambda at, line: f"{at:%FT%T.%f}000Z {line}",
    "compose logs -t": lambda at, line: f"\x1b[36mvorqd-1  | \x1b[0m{at:%FT%T.%f}000Z {line}",
    "json-file": _json_file,
    "logcli": lambda at, line: f'{at:%FT%TZ} {{app="vorqd", pod="{{a}}"}} {line}',
    "logcli -o jsonl": lambda at, line: json.dumps({"line": line, "timestamp": f"{at:%FT%TZ}"}),
    "logfmt": lambda at, line: f"ts={at:%FT%TZ} msg={json.dumps(line)} host=gpu-1",
    "CSV": lambda at, line: '{:%F %T}.000,"{}"'.format(at, line.replace('"', '""')),
    "aws --output text": lambda at, line: f"EVENTS\t1700000000000\t{line}\t{millis(at)}",
    "parsed": lambda at, line: json.dumps({"record": _parsed(line), "@timestamp": millis(at)}),
    "wrapped twice": lambda at, line: json.dumps({"message": _json_file(at, line)}),
    "rehearse --log": lambda at, line: f"{clock_time((at - DUSK).total_seconds())} {line}",
}
BARE = {"bare": lambda _, line: line, "compose logs": lambda _, line: f"vorqd-1  | {line}"}


def saved(lines, saver="docker logs -t"):
    """Return timed lines as a file, with another program's among them."""
    write, text = (SAVERS | BARE)[saver], []
    for i, (at, line) in enumerate(lines):
        moment = DUSK + timedelta(seconds=at)
        if i % 7 == 3:
            text.append(write(moment, NOISE))
        text.append(write(moment, line))
    return Upload("vorqd.log", "".join(f"{line}\n" for line in text).encode())


def random_night(seed, cause):
    """Return a scenario in which only `cause` can cost reputation. It may still cost none."""
    draw = Random(f"{seed}/{cause}")
    job_time, slots = draw.choice([90, 150, 240]), draw.randint(3, 8)
    limits = {"concurrency": slots, "retries": draw.choice([0, 0, 1])}
    backend = {"job_time": job_time, "slots": slots}
    at, lasts = draw.randint(900, 1500), draw.randint(600, 1500)
    incident, ceiling, sla = (
        {"kind": cause, "at": at, "lasts": lasts},
        slots + draw.randint(0, 4),
        3600,
    )
    demand = draw.choice(
        [{"kind": "unlimited"}] * 2 + [{"kind": "steady", "per_hour": 2500 * slots / job_time}]
    )
    duration = at + lasts + 1200
    if cause == "hang":
        limits["timeout_s"] = draw.choice([None, 600, 900])
        duration += sla * (limits["timeout_s"] is None)
    elif cause == "slowdown":
        limits["timeout_s"] = max(330, job_time * draw.choice([2.5, 3]))
        incident["factor"] = draw.choice([3.0, 4.0, 5.0])
    elif cause == "outage":
        limits["retries"] = draw.choice([4, 5])
    elif cause == "downtime":
        incident |= {"kind": "crash", "lasts": draw.choice([3000, 3560, 4000, 6000])}
        if draw.random() < 0.4:
            incident |= {"kind": "stop", "kill_after": 10}
        duration = at + incident["lasts"] + 900
    elif cause == "none":
        backend["job_time"], incident["kind"] = 90, draw.choice(["outage", "crash", "stop"])
    else:
        incident, demand, backend["slots"], ceiling = None, {"kind": "unlimited"}, 2, 40
        if draw.random() < 0.5:  # More in flight than the backend can run.
            limits |= {"concurrency": 16, "timeout_s": max(330, 4 * job_time)}
        else:  # More held than an hour can finish.
            backend["job_time"], duration, ceiling = 400, 5400, 60
            limits |= {"concurrency": 2, "rate_limit": {"1h": 60}}
    keys = {key: value for key, value in limits.items() if value is not None}
    provider = {
        "config": make_config(**keys),
        "reputation": draw.randrange(500, 1001, 5),
        "ceiling": ceiling,
        "backend": backend,
    }
    return Scenario(
        seed=seed,
        duration=duration,
        providers=[provider],
        demand=[demand],
        incidents=[incident] if incident else [],
    )


@dataclass
class Played:
    scenario: Scenario
    lines: list
    truth: dict
    backend_file: Upload | None = None  # What the rehearsal was told of the backends.

    def explained(self, saver="docker logs -t", **changes):
        from vorq_lab import explain

        (you,) = self.scenario.providers
        standing = {"reputation": you.reputation, "ceiling": you.ceiling}
        standing |= {"block_time": self.scenario.block_time} | changes
        return explain(you.config, saved(self.lines, saver), **standing)


def play(scenario, cause):
    from vorq_lab.rehearsing.virtual import Rehearsal

    with Rehearsal(scenario) as rehearsal:
        you = rehearsal.play().provider()
        lines = [(each.at, each.line) for each in rehearsal.log]
    truth = {
        "cause": cause if you.penalties else "none",
        "settled": you.outcomes["settled"],
        "free_failures": you.outcomes["failed_free"],
        "late_failures": len(you.penalties),
        "lowest_reputation": you.lowest_reputation,
    }
    return Played(scenario, lines, truth)


SHAPES = ("models", "slas", "polled", "held", "window")


def shaped_night(seed, cause, shape):
    """Return a night of one cause, for several models, two SLAs, a polled backend or a quota."""
    draw = Random(f"{seed}/{cause}/{shape}")
    backend = {"concurrency": 4, "timeout_s": draw.choice([400, 600])}
    backend["retries"] = 4 if cause == "outage" else 0
    names, slas, keys = ["a"], ["1h"], {}
    if shape == "models":
        names, keys = ["a", "b"], draw.choice([{}, {"model": "b"}])
    elif shape == "slas":
        slas = ["1h", "24h"]
    elif shape == "polled":
        backend["preset"] = "openai-responses"
    elif shape == "held":
        backend["rate_limit"] = {"1h": 60}
    else:
        backend["rate_limit"] = {"61m": 60}
    models = [{"model": m, "slas": {sla: {} for sla in slas}, "backend": backend} for m in names]
    incident = {"kind": cause, "at": draw.randint(600, 1000), "lasts": draw.randint(900, 1500)}
    if cause == "downtime":
        incident |= {"kind": "crash", "lasts": 4000}
    else:
        incident |= keys | ({"factor": 4.0} if cause == "slowdown" else {})
    provider = {
        "config": {"models": models},
        "ceiling": 60,
        "backend": {"job_time": 120, "slots": None},
    }
    return Scenario(
        seed=seed,
        duration=6000,
        providers=[provider],
        demand=[{"kind": "unlimited", "model": m, "sla": sla} for m in names for sla in slas],
        incidents=[incident],
    )


def long_tail_night(seed):
    """One healthy job in 25 takes longer than the timeout."""
    backend = {"samples": [*range(30, 78, 2), 450], "slots": None}
    provider = {"config": make_config(concurrency=6, timeout_s=360), "backend": backend}
    return Scenario(seed=seed, duration=2400, providers=[provider], demand=[{"kind": "unlimited"}])


def long_hang_night(seed):
    """With no timeout, a hang holds both slots for an hour, and then a 61m window is in the way."""
    config = make_config(concurrency=2, retries=4, rate_limit={"61m": 60})
    return Scenario(
        seed=seed,
        duration=7200,
        providers=[{"config": config, "backend": {"job_time": 90, "slots": 2}}],
        demand=[{"kind": "unlimited"}],
        incidents=[{"kind": "hang", "at": 294, "lasts": 600}],
    )


def spent_quota_night(seed):
    """A day's quota is claimed at dawn, and then the backend is down for an hour."""
    limits = {"concurrency": 2, "retries": 10, "retry_backoff_s": 60, "timeout_s": 280}
    config = make_config(sla="24h", rate_limit={"24h": 60, "1h": 20}, **limits)
    return Scenario(
        seed=seed,
        duration=5 * 3600,
        providers=[{"config": config, "ceiling": 60}],
        demand=[{"kind": "batch", "orders": 60, "sla": "24h"}],
        incidents=[{"kind": "outage", "at": 330, "lasts": 3600}],
    )


# Each kind of bad day that a rehearsal has, with its cause.
TROUBLES = {
    "slowdown": "slowdown",
    "outage": "outage",
    "hang": "hang",
    "restart": "downtime",
    "deploy": "downtime",
    "away": "stranded",
}
_OWN_FAULTS = {"timeout", "overclaim", "outage"}  # What can cost on a night with no trouble.
_AFTERMATH = 4200  # The longest that a night goes on after its last claim: past a one-hour SLA.


def bad_night(seed, duration=None, *, costly=True):
    """Rehearse a bad night. The kinds of trouble take turns.

    Return the night, its trouble, and the causes that are right for it. Only the trouble's own
    is right, unless the config takes many of its penalties with no trouble at all. With no
    `duration`, the night is as long as `rehearse` makes it, up to six hours.

    For a `costly` night, the trouble is made worse and other providers are drawn, until it costs a
    penalty. Any other is just what `rehearse --day` plays for this seed's provider.
    """
    from vorq_lab.rehearsing.virtual import Rehearsal

    day = list(TROUBLES)[seed % len(TROUBLES)]
    for file, backend_file, scenario, anyway in _nights(day, seed, duration, costly):
        with Rehearsal(scenario, "twin", file) as rehearsal:
            rehearsal.play_out(scenario.duration - _AFTERMATH + 60, lambda done: None)
        right = _right_causes(rehearsal.trace, day, anyway)
        if right or not costly:
            lines = [(each.at, each.line) for each in rehearsal.log]
            night = Played(scenario, lines, {}, backend_file)
            return night, day, right or _without_the_trouble(rehearsal.trace)


def _without_the_trouble(trace):
    if trace.provider().penalties:
        return _OWN_FAULTS
    # A daemon that starts again takes its stranded jobs up, and then they cost nothing.
    stranded = {each.job for each in trace.events if isinstance(each, Stranded)}
    return {"stranded" if stranded & trace.provider().held.keys() else "none"}


def _right_causes(trace, day, anyway):
    """Return none if the trouble only changed the luck, and no job that it met took a penalty."""
    trouble, penalties = trace.scenario.incidents[-2], trace.provider().penalties
    struck = [
        job
        for job in penalties
        if job.claimed_at < trouble.at + trouble.lasts and job.ended_at > trouble.at
    ]
    if not struck:
        return set()
    right = {TROUBLES[day]}
    if 3 * max(anyway, len(penalties) - len(struck)) >= len(penalties):
        right |= _OWN_FAULTS
    lost = {event.job for event in trace.events if isinstance(event, Stranded)}
    if 2 * len(lost) >= len(penalties):  # Any trouble may fill the relay.
        right.add("stranded")
    if any(isinstance(event, Crashed) for event in trace.events):  # vorqd may exit by itself.
        right.add("downtime")
    return right


def _nights(day, seed, duration, costly):
    """Yield the nights of one provider after another, all of one kind of backend.

    Each comes with its config, its backend file, and its penalties without the trouble.
    """
    draw = Random(f"night/{seed}")
    for provider in count(seed, 10_000 * len(KINDS)):
        config, options = random_provider(provider)
        file, lasts = ConfigFile.of(config), draw.choice(["10m", "20m", "45m"])
        asked = {"day": day, "seed": seed, "incident_lasts": lasts}
        asked["duration"] = duration or ("6h" if "burst" in options else None)
        planned = planned_day(playable(file, RehearseOptions, options | asked))
        *habits, usual, closing = planned.incidents
        for change in _ever_worse(day, draw) if costly else [{}]:
            trouble = usual.replace(**change)
            ends = max(closing.at, trouble.at + trouble.lasts) + _AFTERMATH
            calm = planned.replace(incidents=[*habits, closing], duration=ends)
            troubled = calm.replace(incidents=[*habits, trouble, closing])
            anyway, in_all = (tallied(each).late_failures.total() for each in (calm, troubled))
            if in_all > anyway or not costly:
                yield file, options["backend"], troubled, anyway


def _ever_worse(day, draw):
    """A rehearsal's own trouble often costs nothing, so worse ones of its kind follow it."""
    if day == "slowdown":
        return [{"factor": factor} for factor in (3.0, 4.0, 6.0, 10.0)[draw.randrange(3) :]]
    if day == "outage":
        return [{"status": draw.choice([404, 503, 503])}, {"status": 503}]
    if day in ("restart", "deploy"):
        return [{}, {"lasts": draw.choice([3000, 4000])}]
    return [{}]
