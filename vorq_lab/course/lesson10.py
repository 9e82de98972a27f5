"""Does it survive company?"""

from collections.abc import Mapping

from vorq_lab.course.prediction import Finding, Prediction
from vorq_lab.course.verdict import Verdict, not_quite, not_yet, solved
from vorq_lab.daemon.config import Config
from vorq_lab.daemon.loader import make_config
from vorq_lab.network import Engine
from vorq_lab.room.board import ranking
from vorq_lab.room.bots import HABITS, bot_configs
from vorq_lab.room.client import Seat
from vorq_lab.room.costs import cost_most
from vorq_lab.room.hand_in import BOT_PREFIX, HandIn
from vorq_lab.room.round import build_round, load_round
from vorq_lab.room.solo import SEED, SoloSeat
from vorq_lab.sim.simulation import simulate
from vorq_lab.trace.trace import Trace
from vorq_lab.widgets import knobs, parts
from vorq_lab.widgets.controls import Heading, Row
from vorq_lab.widgets.panel import Panel

_STARTER = make_config(concurrency=4, rate_limit={"1h": 110}, retries=4)
_UNSEEN_SEED, _CLOSE_ENOUGH = 4242, 0.9


def predict() -> Prediction:
    def experiment() -> Finding:
        rows = ranking(_play({}, SEED, "chain"))
        for row in rows:
            row["name"] = row["name"].removeprefix(BOT_PREFIX)
        said = (f"{r['name']} settled {r['settled']} (reputation {r['reputation']})" for r in rows)
        return Finding(rows[0]["name"], f"On one chain, {', '.join(said)}.")

    return Prediction(
        "Four bots share one order book for 90 minutes, and their backends have a bad day. "
        "Which settles the most?",
        HABITS,
        experiment,
    )


def join(*, address: str = "", code: str = "", name: str = "you") -> Seat:
    """Take a seat in a workshop's room or, with no address, in one of your own."""
    return Seat(address, code, name) if address.strip() else SoloSeat(name)


def panel(seat: Seat, config: Config) -> Panel:
    scenario = seat.practice(config)
    return Panel(
        scenario,
        controls=[
            Heading("Your vorqd.yaml"),
            *(knobs.CAPACITY, knobs.CONCURRENCY, knobs.RETRIES, knobs.TIMEOUT, knobs.WindowsKnob()),
            Heading("Try some trouble"),
            Row([knobs.OUTAGE, knobs.HANG, knobs.RESTART]),
        ],
        parts=[parts.totals, parts.slots, parts.because, parts.history, parts.timeline],
        speed=120 if scenario.duration <= 6 * 3600 else 1800,
    )


def check(config: Config) -> Verdict:
    trace = _play({"you": config}, _UNSEEN_SEED, "twin")
    rows = ranking(trace)
    you = next(row for row in rows if row["name"] == "you")
    said = f"On the twin you settled {you['settled']}, and the winner {rows[0]['settled']}."
    if you["penalties"] or you["settled"] < _CLOSE_ENOUGH * rows[0]["settled"]:
        said += f" {cost_most(trace, 'you')}"
        return not_yet(said) if config == _STARTER else not_quite(said)
    return solved(f"{said} Your reputation never took a penalty.")


def _play(configs: Mapping[str, Config], seed: int, engine: Engine) -> Trace:
    template = load_round("outage")
    own = {n: HandIn.of(c).config_for(template.providers[0].config) for n, c in configs.items()}
    everyone = own | bot_configs(len(HABITS), template)
    return simulate(build_round(template, everyone, {}, seed), engine)
