"""The page in a real browser. Starting one is slow, so each test is a whole visit."""

import pytest

from tests.support.models import call, hang
from tests.support.waiting import until
from tests.web.browser import chromium, find_chromium
from tests.web.conftest import SETTINGS, TOKEN
from wakeful.scheduler.tables import Job, Run

pytestmark = pytest.mark.skipif(not find_chromium(), reason="Chromium is not on PATH")

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
NOTHING_SET_UP = SETTINGS | {"model": None, "timezone": None, "telegram_": {"allowed_user_ids": []}}


@pytest.fixture
async def page(url):
    """Any script error, or anything that the content security policy stops, fails the test."""
    faults = []
    async with chromium() as browser:
        page = await browser.new_page(base_url=url, timezone_id="America/Chicago")
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        yield page
    assert faults == []


def expect(locator):
    from playwright.async_api import expect

    expect.set_options(timeout=20_000)
    return expect(locator)


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def say(app, page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")
    await until(lambda: Run.exists(status="queued"))
    await app.step()


@pytest.mark.parametrize("settings", [NOTHING_SET_UP])
async def test_a_newcomer_makes_a_reminder_gets_it_and_edits_the_heartbeat(app, page, home):
    await page.goto(app.runtime.web.sign_in_link())
    async with page.expect_event("load"):
        await press(page, "Use America/Chicago")
    assert app.people.owner.zone.key == "America/Chicago"
    await expect(page.locator(".health")).to_have_text("All is well")
    await say(app, page, "remind me in 20 min to stretch")
    await app.settle()
    await expect(page.locator(".notice")).to_contain_text("Scheduled: stretch")

    await page.get_by_label("Message").fill("/jobs")
    await page.keyboard.press("Enter")
    await press(page, "stretch")
    await press(page, "Pause")
    await page.reload()
    await expect(page.locator(".user").last).to_have_text("/jobs")
    await expect(page.locator(".notice").last).to_contain_text("Paused: stretch")
    await press(page, "Resume")
    await expect(page.locator(".notice").last).to_contain_text("Resumed: stretch")

    await app.advance(minutes=20)
    toast, reminder = page.locator(".toast"), page.locator(".sessions li").first
    await toast.hover()
    await expect(reminder.locator(".title")).to_have_text("stretch")
    await expect(reminder.get_by_label("Unread")).to_be_visible()
    await toast.click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("stretch")
    await expect(reminder.get_by_label("Unread")).to_have_count(0)

    await page.get_by_role("link", name="Files").click()
    editor, file = page.get_by_label("HEARTBEAT.md"), home / "HEARTBEAT.md"
    await editor.fill("- Is the oven on?")
    await press(page, "Save")
    await expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert file.read_text() == "- Is the oven on?"

    file.write_text("- Changed elsewhere")
    await editor.fill("- Mine")
    await press(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text("Changed elsewhere")
    assert file.read_text() == "- Changed elsewhere"
    await press(page, "Replace it with mine")
    await until(lambda: file.read_text() == "- Mine")


async def test_the_form_keeps_what_it_is_not_asked_to_change(app, page):
    timing = {"starts": "15 Jan", "holidays": "skip", "paused_until": "20 Jan", "tools": []}
    rule = "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=19"
    job = await app.add(prompt="Go", rule=rule, check={"command": "true\ntrue"}, **timing)
    before = app.scheduler.view_job(job)
    await page.goto(f"/#/jobs/{job.id}/edit")
    await page.get_by_label("Token").fill(TOKEN)
    await press(page, "Sign in")
    await expect(page.locator(".forecast li").first).to_have_text("Fri 29 Jan 19:00")
    await page.get_by_text("More options").click()
    await expect(page.get_by_label("Paused until")).to_have_value("2027-01-20 00:00")
    await page.get_by_label("Whose holidays").fill("de-by")
    await press(page, "Save")
    await expect(page.locator(".facts").first).to_contain_text("until Wed 20 Jan 00:00")
    assert app.scheduler.view_job(await Job.get()) == before | {"region": "DE-BY"}

    await page.get_by_role("link", name="Edit").click()
    await page.get_by_label("After Done").check()
    await page.get_by_label("Comes again after").fill("3d")
    await page.get_by_text("More options").click()
    await page.get_by_label("State").select_option("Active")
    await expect(page.locator(".forecast li").first).to_have_text("Fri 15 Jan 00:00")
    await press(page, "Save")
    page.once("dialog", lambda dialog: dialog.accept())
    await press(page, "Skip next")
    await expect(page.locator(".facts dd").first).to_have_text("Mon 18 Jan 00:00")
    await press(page, "Undo the last change")
    await expect(page.locator(".facts dd").first).to_have_text("Fri 15 Jan 00:00")


async def test_an_owner_manages_a_job_and_markup_stays_text_in_every_view(app, page, model):
    await page.goto("/#/jobs/new")
    await page.get_by_label("Token").fill(TOKEN)
    await press(page, "Sign in")
    await page.get_by_label("Name").fill("draft")
    await page.get_by_role("textbox", name="Text").fill("Think")
    await page.get_by_label("Ask the agent").check()
    await page.get_by_label("Cron expression").fill("0 9 30 2 *")
    await expect(page.locator(".forecast")).to_contain_text("never")
    await page.get_by_label("Interval").check()
    await page.get_by_label("Every", exact=True).fill("12")
    await expect(page.locator(".forecast li").first).to_have_text("Today 23:00")
    await press(page, "Create job")

    await page.get_by_role("link", name="Edit").click()
    app.clock.advance(hours=1)
    await page.get_by_label("Name").fill(MARKUP)
    await press(page, "Save")
    await expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    job = await Job.get(name=MARKUP)
    assert (job.spec.prompt, f"{job.next_run_at:%R}") == ("Think", "22:00")

    async def shows_markup_as_text(where="main"):
        await expect(page.locator(where)).to_contain_text(MARKUP)
        assert await page.locator("b, img[src=x]").count() == 0

    answer = hang()
    model.script(f"{MARKUP} ![x](x)", call("Bash", command=f"echo '{MARKUP}'"), answer)
    await app.advance(hours=11)
    await shows_markup_as_text("#toasts")
    await shows_markup_as_text(".sessions")
    for view, title in [("Jobs", "Jobs"), ("Week", "The week ahead"), ("Events", "Events")]:
        await page.get_by_role("link", name=view, exact=True).click()
        await expect(page.get_by_role("heading", level=1)).to_have_text(title)
        await shows_markup_as_text()
    await page.get_by_role("link", name="Spend").click()
    await expect(page.locator(".bar")).to_have_count(30)
    await page.get_by_role("link", name="Runs", exact=True).click()
    await page.locator("a.run").click()
    await shows_markup_as_text(".message.assistant")

    await page.get_by_role("link", name="Chat", exact=True).click()
    await say(app, page, MARKUP)
    await shows_markup_as_text(".notice")
    await press(page, "Deny")
    await model.wait_for_requests(3)
    app.agent.live.show(await Run.get(lane="web:main"), "So *far*")
    await expect(page.locator(".assistant em")).to_have_text("far")
    answer.release("**Not** run")
    await app.settle()
    await expect(page.locator(".assistant em")).to_be_hidden()
    await expect(page.locator("li.assistant .prose strong")).to_have_text("Not")

    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_label("Token")).to_be_visible()
