"""A limit on file size makes every write of the real process fail, as a full disk does."""

import resource

import pytest

from tests.support.homes import OWNER
from tests.support.models import hang

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")


def set_room(wakeful, size):
    resource.prlimit(wakeful.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.sqlite_only
async def test_a_full_disk_loses_nothing_is_reported_and_passes(wakeful, telegram, model):
    await wakeful.start()
    model.script(under_way := hang())
    model.respond = lambda request: f"answer to {request.last_user_text.split()[-1]}"
    telegram.say(OWNER, "first")
    await model.wait_for_requests(1)
    await wakeful.cli("cron", "add", "pills", "--in", "2s", "--say", "Take your pills")

    set_room(wakeful, 0)
    under_way.release("answer to first")
    telegram.say(OWNER, "second")

    assert "cannot be written" in (await telegram.next_message(OWNER)).text
    assert telegram.updates.pending, "what could not be stored stays with Telegram"

    set_room(wakeful, resource.RLIM_INFINITY)

    def times_sent():
        wanted = ("answer to first", "answer to second", "Take your pills")
        return [sum(text in sent for sent in telegram.texts(OWNER)) for text in wanted]

    await telegram.wait_for(lambda: all(times_sent()), timeout=30)
    assert await wakeful.stop() == 0
    assert times_sent() == [1, 1, 1]
