"""A member who misbehaves throughout the crash test. Nobody else may notice."""

import itertools
import json
from collections import Counter

from tests.support.models import call
from tests.support.waiting import pace

ROGUE = 4001
_SOON = {"kind": "one_shot", "in": "1s"}
_UNSTORABLE = (
    {"name": "rogue" + "n" * 300, "say": "x"},
    {"name": "rogue \0 nul", "say": "\0"},
    {"name": "rogue \ud800", "say": "\udfff"},
    {"name": "rogue long", "say": "rogue " * 20_000},
    {"name": "rogue file", "say": "x", "deliver": ["file:" + "漢" * 990]},
    {"name": "rogue count", "say": "x", "max_runs": 2**70},
    {"name": "rogue far", "say": "x", "schedule": {"kind": "one_shot", "at": "9999-12-31T23:59"}},
)


class Rogue:
    def __init__(self, telegram, random):
        self.telegram, self.random = telegram, random
        self.counts = Counter()
        self._numbers = itertools.count()
        self._unstorable = itertools.cycle(_UNSTORABLE)

    async def misbehave(self):
        for deed in itertools.cycle((self._ask_for_jobs, self._flood, self.press)):
            deed()
            await pace(1)

    async def respond(self, request):
        """The model does whatever this member asks."""
        if request.after_tool:
            return "rogue done"
        wish = request.last_user_text.rpartition("rogue")[2]
        if "crawl" in wish:
            await pace(30)
        elif "slow jobs" in wish:
            slow = {"schedule": _SOON, "prompt": "rogue crawl"}
            return [call("CronAdd", name=self._name(), **slow) for _ in range(6)]
        elif "bad job" in wish:
            return call("CronAdd", json.dumps({"schedule": _SOON} | next(self._unstorable)))
        return "rogue answer"

    @staticmethod
    def owns(run):
        return run["job"].startswith("rogue") or run["session_id"] == f"chat:{ROGUE}"

    def _name(self):
        return f"rogue {next(self._numbers)}"

    def _say(self, text):
        self.counts["messages of the member who misbehaves"] += 1
        self.telegram.say(ROGUE, text)

    def _ask_for_jobs(self):
        self._say("rogue slow jobs")
        self._say("rogue bad job")

    def _flood(self):
        for _ in range(4):
            self._say(f"/remind every minute {self._name()}")
            self._say(f"/remind in 1 second {self._name()}")
        self._say("/remind in 1 second rogue " + "漢\0" * 1500)

    def press(self):
        """An app can send any button's data, but only from a message of its own chat."""
        others = [one for one in self.telegram.sent[-200:] if one.buttons and one.chat_id != ROGUE]
        own = self.telegram.sent_to(ROGUE)[-1:]
        for sent in self.random.sample(others, min(len(others), 3)):
            for data, shown_on in itertools.product(sent.buttons.values(), own):
                self.counts["presses on the buttons of others"] += 1
                self.telegram.press(ROGUE, shown_on, data=data)
