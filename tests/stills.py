"""Pictures of the widgets, taken in Chromium with no Jupyter around them."""

import json
from base64 import b64encode
from contextlib import contextmanager
from io import BytesIO

from PIL import Image
from playwright.sync_api import sync_playwright

from harness.jupyter import launch_chromium
from harness.tools import ROOT, need
from vorq_lab import simulate
from vorq_lab.course import welcome
from vorq_lab.stage import picture
from vorq_lab.stage.widgets.base import STYLE

WIDTH = 860
FILM_STEP_S, FILM_FRAME_MS = 12, 300  # Simulated seconds, and real time, between its frames.
CAPTION = "This is a still picture. To bring it to life, run the cell with Shift+Enter."

_DRAW_WIDGET = """async (saved) => {
    const code = URL.createObjectURL(new Blob([saved._esm], { type: "text/javascript" }));
    const model = { get: (name) => saved[name], on() {}, off() {}, send() {} };
    (await import(code)).default.render({ model, el: document.querySelector("#widget") });
}"""

# Where scripts may run, the recording takes the still's place.
_FILM = """<div class="vq-film">
<img alt="A provider's slots and jobs" src="data:image/png;base64,%s">
<script type="module">%s
const frames = %s;
for (const film of document.querySelectorAll(".vq-film:has(img)")) {
  const root = make("div"), pause = make("button", "vq-primary");
  const caption = make("span", "vq-faint", "A recording. Run the cell to take the controls.");
  film.className = "vq vq-widget";
  film.dataset.untaught = "grace polls limits";
  film.replaceChildren(make("style", "", %s), root, make("div", "vq-toolbar", pause, caption));
  const stage = createStage(root);
  let shown = 0, playing = matchMedia("(prefers-reduced-motion: reduce)").matches;
  (pause.onclick = () => write(pause, (playing = !playing) ? "Pause" : "Play"))();
  stage.draw(frames[shown]);
  const timer = setInterval(() => {
    if (!film.isConnected) clearInterval(timer);
    else if (playing) stage.draw(frames[++shown %% frames.length]);
  }, %d);
}
</script></div>"""


@contextmanager
def camera():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright, need("chromium", "chromium-browser", "google-chrome"))


@contextmanager
def _page(browser, css, body):
    with browser.new_page(viewport={"width": WIDTH, "height": 1400}) as page:
        page.set_content(f"<style>{css}</style><body style='margin: 0'><main>{body}</main>")
        yield page


def still(browser, model):
    """Return a PNG of an anywidget, from its saved state."""
    caption = f"<div class='vq'><div class='vq-card vq-info'><b>{CAPTION}</b></div></div>"
    with _page(browser, model["_css"], f"{caption}<div id='widget'></div>") as page:
        page.evaluate(_DRAW_WIDGET, model)
        shot = page.locator("main").screenshot(animations="disabled")
    _few_colours(shot).save(png := BytesIO(), "PNG", optimize=True)
    return png.getvalue()


def film_html(png):
    """Return HTML that plays the welcome page's run with no kernel."""
    frames = json.dumps(_film_frames(), separators=(",", ":"))
    return _FILM % (
        b64encode(png).decode(),
        picture.SCRIPT,
        frames,
        json.dumps(STYLE),
        FILM_FRAME_MS,
    )


def readme_animation(shots_per_frame=3):
    """Film the stage one instant at a time, so that a slow machine makes the same picture."""
    ms = FILM_FRAME_MS // shots_per_frame
    wind_on = """(ms) => { for (const motion of document.getAnimations()) {
        motion.pause();
        motion.currentTime += ms;
        if (motion.currentTime >= motion.effect.getComputedTiming().endTime) motion.finish();
    } }"""
    box = "<div class='vq vq-widget' style='height: 290px'><div id='stage'></div></div>"
    with camera() as browser, _page(browser, STYLE, box) as page:
        start = "window.stage = createStage(document.querySelector('#stage'))"
        page.add_script_tag(content=f"{picture.SCRIPT}\n{start}", type="module")
        page.wait_for_function("!!window.stage?.draw")
        shots = []
        for frame in _film_frames()[40:]:
            page.evaluate(f"frame => {{ stage.draw(frame); ({wind_on})(0) }}", frame)
            for _ in range(shots_per_frame):
                page.evaluate(wind_on, ms)
                shots.append(page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": 294}))
    palette = _few_colours(shots[-12])
    first, *rest = (
        Image.open(BytesIO(shot)).convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
        for shot in shots
    )
    first.save(ROOT / "docs/stage.gif", save_all=True, append_images=rest, duration=ms, loop=0)


def _film_frames():
    trace = simulate(welcome.SCENARIO)
    frames = [picture.frame(trace, at=at) for at in range(60, 26 * 60, FILM_STEP_S)]
    return [frame | {"steps": frame["steps"][-6:]} for frame in frames]


def _few_colours(png):
    image = Image.open(BytesIO(png)).convert("RGB")
    return image.quantize(200, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
