"""Kills the real process at random moments while both fakes misbehave, then checks the promises.

Meanwhile its wall clock steps both ways by seconds, hours and a year, and one member misbehaves.
Every message and one-shot job carries a tag of its own, and every answer of the model a fresh
number, so that what the fakes saw shows what was lost and what was done twice.
"""

import asyncio
import itertools
import json
import random
import re
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.acceptance.rogue import ROGUE, Rogue
from tests.support.faketime import HOUR, YEAR, WrongClock
from tests.support.homes import OWNER, write_home
from tests.support.models import FakeModel, call, cut_stream, drop, fail
from tests.support.process import Wakeful
from tests.support.telegram import FakeTelegram, random_faults
from tests.support.waiting import pace, until

READERS, TALKERS = range(2001, 2101), range(3001, 3021)
INTERVAL_SECS, RECURRING_JOBS = 2, 5
# How long before a kill a message can have been accepted and not yet recorded.
ACKNOWLEDGEMENT_SECS = 1.0
SLIGHT_SECS = 4
CLOCK_ERRORS = (YEAR, SLIGHT_SECS, -3 * HOUR, 0, -YEAR, -SLIGHT_SECS, 2 * HOUR, 0)
# A slight error is believed, and Telegram's time is in whole seconds.
MOST_EARLY_SECS = SLIGHT_SECS + 1
LATER_SECS = 300 * 24 * HOUR
_TAG = re.compile(r"\b(?:say|prompt|command|chat)\d+x")


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    broken: list = field(default_factory=list)

    def expect(self, holds, promise, detail):
        self.counts[promise] += not holds
        if not holds:
            self.broken.append(f"{promise}: {detail}")


class Storm:
    """With `patient`, the fallback model fails too, which brings in back-offs of minutes."""

    def __init__(self, folder, *, seed, kills, one_shots, secs_a_kill=2.0, patient=False):
        self.folder, self.kills, self.patient = folder, kills, patient
        self.random = random.Random(seed)
        self.seed, self.secs_a_kill = seed, secs_a_kill
        kinds = self.random.choices(["say", "prompt", "command"], [4, 5, 1], k=one_shots)
        self.jobs = {f"{kind}{n}x": self.random.choice(READERS) for n, kind in enumerate(kinds)}
        self.chats, self.killed_at, self.results_seen = {}, [], {}
        self.numbers, self.failures = itertools.count(), Counter()
        self.stormy, self.clock_steps = True, 0
        self.wall_clock = WrongClock(folder)

    async def run(self):
        users = [OWNER, *READERS, *TALKERS, ROGUE]
        async with FakeTelegram(users=users) as self.telegram, FakeModel() as self.model:
            home = write_home(
                self.folder / "home",
                model=self.model,
                telegram=self.telegram,
                model_={"fallbacks": ["fake/fallback"]},
                telegram_={"allowed_user_ids": users, "messages_per_second": 1000},
                budget={"daily_tokens": 10**10, "member_daily_tokens": 10**10},
            )
            self.wakeful = Wakeful(home, self.wall_clock.env)
            self.rogue = Rogue(self.telegram, random.Random(self.seed))
            self.model.respond = self._respond
            try:
                await self._schedule()
                await self._rage()
                await self._calm_down()
                return await self._check()
            finally:
                await self.wakeful.kill()

    async def _schedule(self):
        start, span = time.time() + 3, self.kills * self.secs_a_kill
        self.start, self.end = start, start + span
        self.due = {tag: self.random.uniform(start, self.end) for tag in self.jobs}
        bodies = {"say": "{0}", "prompt": "{0}", "command": "echo {0} | tee -a calls.log"}
        jobs = [
            {
                "name": f"job{n}",
                "schedule": {"kind": "one_shot", "at": _iso(self.due[tag])},
                (kind := re.sub(r"\d+x", "", tag)): bodies[kind].format(tag),
                "deliver": [reader],
                "max_retries": 10,
            }
            for n, (tag, reader) in enumerate(self.jobs.items())
        ]
        self.slots_each = int(span / INTERVAL_SECS)
        jobs += [
            {
                "name": f"tick{n}",
                "schedule": {"kind": "interval", "every_ms": INTERVAL_SECS * 1000},
                "say": f"tick{n}",
                "deliver": [READERS[n]],
                "starts": _iso(start),
                "next_run_at": _iso(start),
                "until": _iso(start + (self.slots_each - 0.5) * INTERVAL_SECS),
            }
            for n in range(RECURRING_JOBS)
        ]
        (self.folder / "jobs.json").write_text(json.dumps(jobs))
        outcome = await self.wakeful.cli("cron", "import", self.folder / "jobs.json")
        assert outcome.code == 0, outcome.err

    async def _rage(self):
        self.telegram.fault_hook = random_faults(self.seed, 0.08)
        troubles = (self._talk(), self._step_the_clock(), self.rogue.misbehave())
        tasks = [asyncio.create_task(trouble) for trouble in troubles]
        while len(self.killed_at) < self.kills or time.time() < self.end:
            # One kill in five comes while it starts, or migrates or recovers.
            await self.wakeful.start(wait=self.random.random() > 0.2)
            if len(self.killed_at) % 4 == 2:
                await self._wait_for_the_model()
            await pace(self.random.uniform(0.1, self.secs_a_kill * 1.25))
            assert self.wakeful.running, self.wakeful.output[-3000:]
            await self.wakeful.kill()
            self.killed_at.append(time.time())
        for task in tasks:
            assert task.cancel(), task.exception()

    async def _wait_for_the_model(self):
        """On a busy machine, ten lives in a row could otherwise end before a run gets anywhere."""
        enough = len(self.model.requests) + 40
        with suppress(TimeoutError):
            await until(lambda: len(self.model.requests) >= enough, timeout=30, every=0.05)

    async def _step_the_clock(self):
        for error in itertools.cycle(CLOCK_ERRORS):
            self.wall_clock.set_error(error)
            self.clock_steps += 1
            await pace(self.random.uniform(0.5, 1.5) * self.secs_a_kill)

    async def _talk(self):
        for number in itertools.count():
            tag, talker = f"chat{number}x", TALKERS[number % len(TALKERS)]
            self.chats[tag] = talker
            self.telegram.say(talker, f"Please schedule {tag}")
            await pace(0.4)

    async def _calm_down(self):
        self.stormy = False
        self.telegram.clear_faults()
        self.wall_clock.set_error(0)
        await self.wakeful.start()
        with suppress(TimeoutError):  # The check names what is missing.
            await until(self._is_calm, timeout=600 if self.patient else 60, every=0.5)
            await until(lambda: self.telegram.sent_to(ROGUE))
            self.rogue.press()  # On a slow machine it has had no message to press from until now.
            await self.telegram.all_confirmed()
        await self.wakeful.stop()

    async def _is_calm(self):
        if not self.chats.keys() <= self._answers().keys():
            return False
        runs = await self._runs()
        return all(run["finished_at"] and run["delivery"] != "pending" for run in runs)

    async def _runs(self):
        runs = (await self.wakeful.cli("cron", "runs", "--json", "-l", 10**6)).json
        return [run for run in runs if not Rogue.owns(run)]

    async def _respond(self, request):
        if "rogue" in request.last_user_text:
            return await self.rogue.respond(request)
        tag = _TAG.findall(request.last_user_text)[-1]
        spoil = self.stormy and (self.patient or request.model != "fallback")
        # A chat turn gives up at its third failure, and says so. That is not what is tested here.
        if spoil and self.random.random() < 0.12 and self.failures[tag] < 3:
            self.failures[tag] += 1
            fault = self.random.choice(
                [fail(500), fail(503), fail(429), drop(), cut_stream(), None]
            )
            if fault is None:
                await pace(5)
            return fault or drop()
        await pace(self.random.uniform(0, 0.15))
        number = next(self.numbers)
        if request.after_tool:
            self.results_seen[tag] = request.tool_results[-1]
            return f"answer {tag} number {number}"
        if tag.startswith("chat"):
            schedule = {"kind": "one_shot", "in": f"{LATER_SECS}s"}
            return call("CronAdd", name=f"{tag} {number}", schedule=schedule, say="later")
        return call("Bash", command=f"echo {tag} >> calls.log; sleep 0.05")

    def _answers(self):
        """The messages that answer or deliver each tag."""
        found = defaultdict(list)
        for sent in self.telegram.sent:
            if not sent.text.startswith("Scheduled") and (tags := _TAG.findall(sent.text)):
                found[tags[0]].append(sent)
        return found

    def _is_unacknowledged(self, sent):
        if sent.ack_lost:
            return True
        kill = next((at for at in self.killed_at if at >= sent.time), None)
        if kill is None or kill - sent.time > ACKNOWLEDGEMENT_SECS:
            return False
        return not any(
            sent.time < other.time < kill for other in self.telegram.sent_to(sent.chat_id)
        )

    def _check_copies(self, tally, tag, chat, copies):
        tally.expect(copies, "lost", tag)
        tally.expect(all(sent.chat_id == chat for sent in copies), "sent to the wrong chat", tag)
        tally.expect(len({sent.text.splitlines()[-1] for sent in copies}) < 2, "made twice", tag)
        for sent in copies[:-1]:
            excused = self._is_unacknowledged(sent)
            tally.counts["duplicates after a lost acknowledgement"] += excused
            tally.expect(excused, "other duplicates", tag)

    async def _check(self):
        tally = Tally(Counter(kills=len(self.killed_at), messages=len(self.chats)))
        tally.counts.update(self.rogue.counts | Counter({"clock steps": self.clock_steps}))
        runs = defaultdict(list)
        for run in await self._runs():
            runs[run["job"]].append(run)
            tally.expect(not run["done_at"], "changed by another's press", run["job"])
        self._check_one_shots(tally, runs)
        self._check_recurring(tally, runs)
        await self._check_chats(tally)
        told = any("machine's clock" in text for text in self.telegram.texts(OWNER))
        tally.expect(told, "lost", "the notice of the wrong clock")
        tally.expect(
            not self.model.rejections, "malformed model requests", self.model.rejections[:3]
        )
        return tally

    def _check_one_shots(self, tally, runs):
        answers, calls = self._answers(), Counter()
        with suppress(FileNotFoundError):
            calls.update((self.wakeful.home / "workspace/calls.log").read_text().split())
        for n, (tag, reader) in enumerate(self.jobs.items()):
            own = runs[f"job{n}"]
            tally.counts["slots"] += 1
            tally.expect(own, "slots with no run", tag)
            tally.expect(len(own) < 2, "slots with two runs", tag)
            tally.expect(calls[tag] < 2, "tool calls repeated", tag)
            if tag.startswith("command") and own and "cut short" in (own[0]["reason"] or ""):
                tally.counts["commands reported as cut short"] += 1
                told = any(f"“job{n}”" in text for text in self.telegram.texts(OWNER))
                tally.expect(told, "lost", f"the notice of {tag}")
                continue
            self._check_copies(tally, tag, reader, answers[tag])
            for sent in answers[tag][:1]:
                tally.expect(sent.time > self.due[tag] - MOST_EARLY_SECS, "sent early", tag)
            if "outcome unknown" in self.results_seen.get(tag, ""):
                tally.counts["tool calls reported as outcome unknown"] += 1
            elif not tag.startswith("say"):
                tally.expect(calls[tag], "lost", f"the tool call of {tag}")

    def _check_recurring(self, tally, runs):
        for n in range(RECURRING_JOBS):
            name = f"tick{n}"
            tally.counts["slots"] += self.slots_each
            slots = sum(run["slots"] for run in runs[name])
            tally.expect(slots >= self.slots_each, "slots with no run", name)
            tally.expect(slots <= self.slots_each, "slots with two runs", name)
            copies = defaultdict(list)  # Each run's buttons hold its id.
            for sent in self.telegram.sent_to(READERS[n]):
                if sent.text.endswith(name):
                    copies[int(sent.buttons["Done"].split(":")[1])].append(sent)
            tally.expect(list(copies) == sorted(copies), "out of order", name)
            for run in runs[name]:
                if run["delivery"] == "merged" and run["id"] < max(copies):
                    tally.counts["reminders merged into a later one"] += 1
                else:
                    tag = f"{name} run {run['id']}"
                    self._check_copies(tally, tag, READERS[n], copies[run["id"]])

    async def _check_chats(self, tally):
        answers = self._answers()
        jobs = (await self.wakeful.cli("cron", "list", "--json")).json
        made = Counter(job["name"].split()[0] for job in jobs)
        for job in (job for job in jobs if _TAG.match(job["name"])):
            due = job["next_run_at"] and datetime.fromisoformat(job["next_run_at"]).timestamp()
            holds = due and self.start - 60 < due - LATER_SECS < time.time() + 60
            tally.expect(holds, "moved by a wrong clock", job["name"])
        for tag, talker in self.chats.items():
            self._check_copies(tally, tag, talker, answers[tag])
            receipts = [
                sent
                for sent in self.telegram.sent_to(talker)
                if sent.text.startswith(f"Scheduled: {tag}")
            ]
            self._check_copies(tally, f"the receipt of {tag}", talker, receipts)
            tally.expect(made[tag], "lost", f"the job of {tag}")
            tally.expect(made[tag] < 2, "tool calls repeated", tag)


def _iso(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat()
