"""What the notebook site keeps in the browser."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

DAMAGE_THE_RECORD = """() => new Promise((done) => {
    const opening = indexedDB.open("vorq-lab");
    opening.onupgradeneeded = () => opening.result.createObjectStore("progress");
    opening.onsuccess = () => {
        const store = opening.result.transaction("progress", "readwrite").objectStore("progress");
        store.put("{", "record").onsuccess = done;
    };
})"""
SAVE_AN_OLDER_VERSION = """async ([path, edit]) => {
    const { fingerprint } = await import("../shipped.js");
    const { contents } = jupyterapp.serviceManager;
    const file = await contents.get(path, { content: true });
    file.content.cells[0].source = "# An older version";
    file.content.metadata.vorq_lab_shipped = fingerprint(file.content);
    file.content.cells[0].source += edit;
    await contents.save(path, file);
}"""


def test_a_guess_is_in_the_record_that_another_notebook_shows_though_the_last_was_damaged(reader):
    page = reader.page
    reader.open("share.ipynb")
    page.evaluate(DAMAGE_THE_RECORD)
    reader.run(2)
    expect(page.locator(".vq-form")).to_contain_text("could not be read", timeout=240_000)
    reader.command("docmanager:open", path="01_slots.ipynb")
    reader.wait_until_idle()
    reader.run(2)
    reader.press("4")
    expect(page.locator(".vq-asking")).to_contain_text("The answer: 1.")
    reader.command("docmanager:open", path="share.ipynb")
    expect(page.locator(".vq-share")).to_contain_text('"chosen": "4"')

    page.get_by_role("link", name="Read as pages").click()
    expect(page.locator("h1")).to_have_text("Share your progress")
    lesson = page.locator("#contents a", has_text="How many slots")
    expect(lesson.locator(".standing")).to_have_attribute("aria-label", "begun")


def test_an_old_notebook_is_brought_up_to_date_unless_it_was_edited(reader):
    page = reader.page
    reader.context.route("**/pyodide/**", lambda route: None)
    page.goto(f"{reader.address}lab/index.html")
    page.wait_for_function("window.jupyterapp?.serviceManager.isReady")
    page.evaluate("jupyterapp.restored.then(() => {})")
    for name, edit, shown in (("share", " of mine", "of mine"), ("readiness", "", "Am I ready?")):
        page.evaluate(SAVE_AN_OLDER_VERSION, [f"{name}.ipynb", edit])
        reader.command("docmanager:open", path=f"{name}.ipynb")
        expect(page.locator("#vq-pages")).to_have_attribute("href", f"../read/{name}.html")
        expect(page.locator("h1:visible", has_text=shown)).to_be_visible()
    expect(page.locator("h1", has_text="An older version of mine")).to_have_count(1)
