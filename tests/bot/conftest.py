import pytest
from telegram.request import HTTPXRequest

from tests.support.app import App
from tests.support.clock import ManualClock
from tests.support.homes import OWNER
from tests.support.telegram import FakeTelegram
from tests.support.waiting import until
from wakeful.bot.outbound.rate_limit import CHAT_BURST


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def flood_limits():
    return True


@pytest.fixture
async def telegram(clock, flood_limits):
    async with FakeTelegram(clock=clock, flood_limits=flood_limits) as fake:
        yield fake


@pytest.fixture
async def client(telegram):
    # Loading the certificates would take longer than most tests, and loopback needs none.
    request = HTTPXRequest(httpx_kwargs={"verify": False})
    async with telegram.client(request=request, get_updates_request=request) as bot:
        yield bot


@pytest.fixture
async def app(home, database_url, model, telegram, clock, settings):
    """Connected to the fake Telegram, with no duty running."""
    settings = {"model": model, "telegram": telegram} | settings
    app = await App(home, database_url, clock, **settings).open()
    yield app
    await app.close()


@pytest.fixture
async def chat(app, telegram):
    """Wakeful serving, and people who talk to it."""
    await app.serve()
    return Chatting(app, telegram)


class Chatting:
    def __init__(self, app, telegram):
        self.app = app
        self.telegram = telegram

    async def ask(self, text, user=OWNER, **where):
        """Say it, and return the next message in that chat."""
        self.pause()
        self.telegram.say(user, text, **where)
        return await self.telegram.next_message(where.get("chat_id", user))

    async def press(self, sent, label=None, user=OWNER, *, data=None):
        """Return the toast, once the message shows the result."""
        self.pause()
        before = (sent.text, sent.keyboard)
        query = self.telegram.press(user, sent, label, data=data)
        toast = await self.telegram.answer_to(query)
        if not self.telegram.callback_answers[query]["show_alert"]:
            await until(lambda: (sent.text, sent.keyboard) != before)
        return toast

    def pause(self):
        """As long as a person takes to read, which is also what the rate limits need."""
        self.app.clock.advance(CHAT_BURST)

    async def pass_time(self, condition, stride=1):
        """Move the clock in strides until the condition holds."""
        return await until(lambda: condition() or self.app.clock.advance(stride), 15, every=0.01)
