"""The installed command against the fake Telegram, as its users meet it."""

import re

from tests.support.homes import MEMBER, OWNER, STRANGER
from tests.support.models import call
from tests.support.process import Wakeful
from tests.support.waiting import until


async def test_a_chat_makes_a_job_and_its_result_reaches_only_its_author(wakeful, telegram, model):
    daily, soon = {"kind": "cron", "expr": "0 9 * * *"}, {"kind": "one_shot", "in": "3s"}
    model.script(
        call("CronAdd", name="emails", schedule=daily, say="Check your emails"),
        "Done.",
        call("CronAdd", name="tea", schedule=soon, prompt="Say that the tea is ready"),
        "Done.",
        "The tea is ready.",
    )
    await wakeful.start()
    telegram.say(STRANGER, "Remind me too")
    telegram.say(OWNER, "Remind me every morning at 9am to check my emails")
    receipt = await telegram.next_message(OWNER, timeout=60)
    assert re.search(r"Next: .* 09:00, .* 09:00, .* 09:00\n", receipt.text), receipt.text
    await telegram.next_message(OWNER)

    telegram.say(MEMBER, "Tell me in three seconds that the tea is ready")
    await until(lambda: "tea\nThe tea is ready." in telegram.texts(MEMBER), timeout=30)
    jobs = {job["name"]: job for job in (await wakeful.cli("cron", "list", "--json")).json}
    assert (jobs["emails"]["schedule"], jobs["emails"]["author"]) == (daily, OWNER)
    assert [sent.chat_id for sent in telegram.sent if sent.text.startswith("tea\n")] == [MEMBER]
    assert (len(model.requests), len(telegram.texts(STRANGER))) == (5, 1)


async def test_from_an_empty_home_to_a_snoozed_and_finished_reminder(home, telegram):
    # The home holds only what a test needs and a user does not: the fake's address, a free port.
    (home / "agent.toml").write_text(f'telegram.api_url = "{telegram.url}"\nweb.port = 0\n')
    wakeful = Wakeful(home, {"TELEGRAM_BOT_TOKEN": telegram.token})
    try:
        await wakeful.start()
        link = await until(lambda: re.search(r"t\.me/\w+\?start=([\w-]+)", wakeful.output))
        telegram.say(OWNER, f"/start {link[1]}")
        assert "Which city" in (await telegram.next_message(OWNER)).text
        telegram.say(OWNER, "Lisbon")
        assert "Europe/Lisbon" in (await telegram.next_message(OWNER)).text
        telegram.say(OWNER, "remind me in 2 seconds to take the pills")
        assert "Scheduled: take the pills" in (await telegram.next_message(OWNER)).text
        reminder = await telegram.next_message(OWNER)
        assert reminder.text == "take the pills"
        telegram.press(OWNER, reminder, "Snooze 10 min")
        await until(lambda: "Snoozed until" in reminder.text)
        assert "Held for" in (await wakeful.cli("cron", "why", "take the pills")).out
        telegram.press(OWNER, reminder, "Done")
        await until(lambda: reminder.text.endswith("Done."))
        why = (await wakeful.cli("cron", "why", "take the pills")).out
        assert ("Marked done" in why, "Held for" in why) == (True, False)
    finally:
        await wakeful.kill()
