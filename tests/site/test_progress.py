import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_a_guess_in_one_notebook_is_in_the_record_that_another_shows(reader):
    reader.open("01_slots.ipynb")
    reader.run(2)
    reader.press("4")
    expect(reader.page.locator(".vq-asking")).to_contain_text("The answer: 1.")
    reader.run_code(
        "import asyncio, vorq_lab\nawait asyncio.gather(*vorq_lab.progress.store._pending)"
    )
    reader.command("docmanager:open", path="share.ipynb")
    reader.wait_until_idle()
    reader.run(2)
    expect(reader.page.locator(".vq-share")).to_contain_text('"chosen": "4"', timeout=240_000)

    reader.page.get_by_role("link", name="Read as pages").click()
    lesson = reader.page.locator("main table a", has_text="How many slots")
    expect(lesson.get_by_role("img")).to_have_accessible_name("begun")
