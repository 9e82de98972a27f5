"""The stage alone, as the projector has it."""

import pytest

from vorq_lab import load_scenario, rules, simulate
from vorq_lab.stage import picture

pytestmark = pytest.mark.browser

SWITCH_IN_MID_FLIGHT = """async ([before, after, next]) => {
    const stage = createStage(document.querySelector("div"));
    const losses = () => document.querySelectorAll(".vq-loss").length;
    stage.draw(before);
    stage.draw(after);
    while (!losses()) await new Promise(requestAnimationFrame);
    stage.draw(next);
    let seen = 0;
    for (const end = performance.now() + 1500; performance.now() < end; ) {
        seen += losses();
        await new Promise(requestAnimationFrame);
    }
    return seen;
}"""


def test_one_providers_penalty_does_not_land_on_the_next(blank_page):
    page = blank_page
    trace = simulate(load_scenario("outage"))
    hurt, other = sorted(trace.ledger.providers.values(), key=lambda p: not p.penalties)[:2]
    at = hurt.penalties[0].ended_at
    frames = [picture.frame(trace, p.name, t) for p, t in ((hurt, at - 1), (hurt, at), (other, at))]
    page.set_content(f"<style>{picture.STYLE}</style><div></div>")
    page.add_script_tag(
        content=f"{picture.SCRIPT}\nwindow.createStage = createStage", type="module"
    )
    page.wait_for_function("!!window.createStage")
    assert page.evaluate(SWITCH_IN_MID_FLIGHT, frames) == 0
    assert f"a fail costs {-rules.PENALTY}" in page.inner_text("body")
