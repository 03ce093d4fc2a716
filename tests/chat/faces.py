"""The three faces as a person uses them: type something, read what comes back, press a button."""

import re
from dataclasses import dataclass

from tests.bot.conftest import Chatting
from tests.support.homes import OWNER
from wakeful.chat.incoming import Incoming
from wakeful.scheduler.addresses import Chat


async def send(app, text, user=OWNER):
    """With no face: hand the service a message from a person's own chat."""
    message = Incoming(app.people.find(user), Chat(user).session, text, app.clock.now())
    return await app.runtime.chat.receive(message)


@dataclass
class Shown:
    text: str
    buttons: list[str]


class TelegramFace:
    def __init__(self, app, telegram):
        self._chat = Chatting(app, telegram)

    async def say(self, text):
        self._last = await self._chat.ask(text)
        return Shown(self._last.text, list(self._last.buttons))

    async def press(self, label):
        await self._chat.press(self._last, label)
        return Shown(self._last.text, list(self._last.buttons))


class WebFace:
    """It makes the calls that the page makes, and reads the session as the page does."""

    def __init__(self, api):
        self._api = api

    async def say(self, text):
        (await self._api.post("/api/chat", json={"text": text})).raise_for_status()
        return await self._read()

    async def press(self, label):
        data = next(one["data"] for one in self._last["buttons"] if one["label"] == label)
        press = {"data": data, "entry_id": self._last["id"]}
        (await self._api.post("/api/presses", json=press)).raise_for_status()
        return await self._read()

    async def _read(self):
        self._last = (await self._api.get("/api/sessions/web:main")).json()["items"][0]
        text = f"{self._last['text']}\n{self._last['outcome'] or ''}".strip()
        return Shown(text, [one["label"] for one in self._last["buttons"]])


class TerminalFace:
    """Each message is a `wakeful chat` of its own, with no server running."""

    def __init__(self, cli):
        self._cli = cli

    async def say(self, text):
        done = await self._cli("chat", text)
        choices = re.findall(r"(?m)^  (/\d+) (.*)$", done.err)
        self._numbers = {label: number for number, label in choices}
        text = done.err.removeprefix("Error: ") if done.code else done.out
        return Shown(text.strip(), list(self._numbers))

    async def press(self, label):
        return await self.say(self._numbers[label])
