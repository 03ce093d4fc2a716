"""Uses a home as a person would, with the first release. `test_upgrade.py` runs this.

It runs inside a checkout of that release, so the modules that it imports have that release's names.
"""

import asyncio
import json
import sys
from pathlib import Path

from tests.support.app import App
from tests.support.automation import save, send
from tests.support.homes import MEMBER, OWNER
from tests.support.models import FakeModel, call, fail, hang
from wakeful.bot.errors import MENDED_BY_START, BlockedError
from wakeful.core.errors import PassingError, PermanentError
from wakeful.gateway.backup import back_up
from wakeful.lifecycle.job_files import JobFiles
from wakeful.scheduler.transfer import export_jobs

LEAVER = 1003
REFUSALS = {
    "Waits to be sent": PassingError("Telegram is away.", retry_after=600),
    "Waits for /start": BlockedError(MENDED_BY_START[0]),
    "Refused for good": PermanentError("The person has blocked the bot."),
}


async def add_jobs_of_every_kind(app):
    await app.add("cron", cron="0 9 * * *", timezone="Asia/Tokyo", say="Cron")
    await app.add("interval", every=7200, command="echo Interval")
    await app.add("one-shot", at="2027-01-08T14:00", prompt="One-shot")
    await app.add("member", app.member, in_="4h", say="Member")
    await app.add("to a file", in_="4h", say="File", deliver=["file:out.txt"])
    debounced = {"kind": "event", "event_type": "door.*", "debounce_ms": 3_600_000}
    await app.add("event", schedule=debounced, say="Event")
    await send(app, "door.opened")


async def use_job_files(app, project):
    save(app.home / "cron/once.md", "trigger: one_off", "say: Once only")
    save(app.home / "cron/timed.md", "at: 2027-01-08 11:01", "say: Timed once")
    save(app.home / "cron/file_disabled.md", "every: 1h", "enabled: false", "say: Switched on")
    save(project / ".wakeful/cron/awaits_approval.md", "trigger: one_off", "command: echo Approved")
    await JobFiles(app.scheduler).reconcile()
    await app.advance(60)
    assert {"Once only", "Timed once"} <= set(app.texts())


async def pause_for_each_cause(app, folder):
    await app.add("manual", every=3600, say="Manual")
    await app.jobs.pause("manual", app.owner)
    (folder / "gone").mkdir()
    await app.add("out_of_reach", every=60, command="true", workspace=str(folder / "gone"))
    (folder / "gone").rmdir()
    await app.add("failing", every=60, prompt="Fail", model="fake/large", max_retries=0)
    for _ in range(10):
        await app.advance(60)
    await app.add("author_removed", app.actor(LEAVER), every=3600, say="Removed")
    await app.configure(telegram_={"allowed_user_ids": [OWNER, MEMBER]})
    await app.settle()


async def fail_to_deliver(app):
    async def refuse(delivery, _progress):
        if delivery.text in REFUSALS:
            raise REFUSALS[delivery.text]

    app.runtime.senders["chat"] = refuse
    for text in ("Waits for /start", "Refused for good", "Waits to be sent"):
        await app.scheduler.outbox.tell(MEMBER, text)
    await app.settle()


async def stop_in_the_middle_of_a_run(app, model):
    model.script(call("Bash", command="echo x >> marks"), hang())
    job = await app.add("cut short", cron="0 0 1 1 *", prompt="Leave a mark", tools=["Bash"])
    asked = len(model.requests)
    await app.scheduler.runs.start(job)
    await app.step()
    await model.wait_for_requests(asked + 2)


async def main(folder, database_url):
    (project := folder / "project").mkdir()
    async with FakeModel() as model:
        app = await App(
            folder / "home",
            database_url,
            model=model,
            telegram_={"allowed_user_ids": [OWNER, MEMBER, LEAVER]},
            scheduler={"workspaces": [str(project)]},
        ).open()
        try:
            await add_jobs_of_every_kind(app)
            await use_job_files(app, project)
            model.script(call("CronList"), "Hello, Ada.")
            await app.chat("My name is Ada.")
            model.respond = lambda _: fail(404)
            await pause_for_each_cause(app, folder)
            await fail_to_deliver(app)
            await stop_in_the_middle_of_a_run(app, model)
            (folder / "export.json").write_text(json.dumps(await export_jobs()))
            await back_up(app.runtime.store.config, folder / "backup.tar.gz")
        finally:
            await app.close()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
