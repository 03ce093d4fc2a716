"""How soon the real process sends after an outage of Telegram: `python -m benchmarks.recovery`.

Each outage lasts long enough for every back-off to reach its longest step. It takes two minutes.
"""

import asyncio
import logging
import tempfile
import time
from pathlib import Path

from tests.support.homes import OWNER, write_home
from tests.support.process import Wakeful
from tests.support.telegram import DROP, FakeTelegram
from tests.support.waiting import pace

PEOPLE = [OWNER, *range(2001, 2010)]
OUTAGES = [(502, 33.0), (DROP, 33.5), (502, 34.0)]


async def measure(telegram: FakeTelegram, wakeful: Wakeful, fault: object, secs: float) -> str:
    name = f"after-{secs}"
    await wakeful.cli("cron", "add", name, "--in", "2s", "--say", name, "--deliver", "all")
    calls, sent = len(telegram.calls), len(telegram.sent)
    telegram.fail("*", fault, times=None)
    await pace(secs)
    rate = (len(telegram.calls) - calls) / secs
    telegram.say(OWNER, "/status")
    telegram.clear_faults()
    back = time.time()
    await telegram.wait_for(lambda: len(telegram.sent) > sent + len(PEOPLE), 60)
    reminders = [one.time - back for one in telegram.sent[sent:] if name in one.text[-len(name) :]]
    return (
        f"{fault}: {rate:.1f} requests a second meanwhile; {len(reminders)} reminders out after "
        f"{max(reminders):.2f} s, and with an answer after {telegram.sent[-1].time - back:.2f} s"
    )


async def main(folder: Path) -> None:
    async with FakeTelegram(users=PEOPLE) as telegram:
        home = write_home(
            folder / "home", telegram=telegram, telegram_={"allowed_user_ids": PEOPLE}
        )
        wakeful = await Wakeful(home).start()
        try:
            for fault, secs in OUTAGES:
                print(await measure(telegram, wakeful, fault, secs), flush=True)
        finally:
            await wakeful.stop()


if __name__ == "__main__":
    logging.getLogger("aiohttp.server").disabled = True  # It reports each connection that is cut.
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
