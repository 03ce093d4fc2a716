"""Wakeful with a real Ollama and a model of 1.7 billion parameters: `make test-live ARGS=-s`."""

import asyncio
import json
import os
import re
from collections import Counter
from typing import NamedTuple

import httpx
import pytest
from aiohttp import web

from tests.live.ollama import MODEL, URL_VARIABLE
from tests.live.requests import HELD_OUT, TUNING
from tests.support.app import App
from tests.support.homes import OWNER, write_home
from tests.support.models import call, fail
from tests.support.process import Wakeful
from tests.support.server import LoopbackServer
from tests.support.waiting import until
from wakeful.agent.tables import Approval, Entry
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import next_times

pytestmark = [
    pytest.mark.live,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(URL_VARIABLE not in os.environ, reason="`make test-live` starts Ollama"),
]

SETTINGS = {"model_": {"name": f"ollama/{MODEL}"}}
PATIENCE_SECS = 600
CHAT = "/v1/chat/completions"
RAW_CALL = re.compile(r'</?tool_(call|response)|"(name|arguments)"\s*:|^\W*\[\]\W*$')


class Outcome(NamedTuple):
    verdict: str
    """right, wrong or none."""
    source: str
    """Who wrote the job: the model, the model with the reader's help, or the backstop."""
    shown: list[str]


async def ask(home, case):
    """In a home of its own, so that no request learns from another."""
    app = await App(home, "sqlite://wakeful.db", **SETTINGS).open()
    try:
        run = await converse(app, case.text)
        jobs, entries = await Job.all(), await Entry.all().order_by("id")
    finally:
        await app.close()
    calls = [one for entry in entries for one in entry.details.tool_calls]
    verdict = "none" if not jobs else "right" if is_right(jobs, case) else "wrong"
    source = "backstop" if run.checkpoint.answered else source_of(jobs, calls)
    print(f"\n{verdict}, {source}: {case.text}")
    for entry in entries[1:]:
        written = (f"{one.name} {one.arguments}" for one in entry.details.tool_calls)
        print(f"  {entry.role}: {entry.text[:200]!r}", *written)
    print(*(f"  job: {job.definition}" for job in jobs), sep="\n")
    return Outcome(verdict, source, app.texts())


async def converse(app, text):
    """As a person who allows what they are asked to. The clock moves only to let it try again."""
    run = await app.say(text)
    while run.is_active:
        await asyncio.sleep(0.5)
        if run.failures and run.status == "queued":
            app.clock.advance(1)
        await app.step()
        if await Approval.exists(allowed__isnull=True):
            await app.step()
            await app.press("Allow")
        run = await app.scheduler.runs.load(run.id)
    await app.settle()
    return run


def is_right(jobs, case):
    text = (getattr(jobs[0].spec, case.body) or "").lower()
    slots = ", ".join(f"{one.astimezone(jobs[0].tz):%m-%d %H:%M}" for one in next_times(jobs[0], 3))
    has_the_words = all(word in text for word in case.words.lower().split())
    return len(jobs) == 1 and has_the_words and slots == case.slots


def source_of(jobs, calls):
    if not jobs:
        return "nobody"
    wrote_it = any(json.dumps(jobs[0].spec.body) in one.arguments for one in calls)
    return "model's call and text" if wrote_it else "model's call, reader's text"


@pytest.mark.parametrize("cases", [TUNING, HELD_OUT], ids=["tuning", "held_out"])
async def test_everyday_requests_give_the_right_jobs(tmp_path, cases):
    outcomes = {case: await ask(tmp_path / str(place), case) for place, case in enumerate(cases)}
    tally = Counter((case.body, *outcome[:2]) for case, outcome in outcomes.items())
    print(*(f"{number:2} {' | '.join(kind)}" for kind, number in sorted(tally.items())), sep="\n")

    def verdicts(body):
        return [outcome.verdict for case, outcome in outcomes.items() if case.body == body]

    assert [text for one in outcomes.values() for text in one.shown if RAW_CALL.search(text)] == []
    assert set(verdicts("say")) == {"right"}
    assert "wrong" not in verdicts("prompt")
    assert verdicts("prompt").count("right") >= len(verdicts("prompt")) / 2


async def test_the_real_process_makes_a_job_runs_it_and_beats(home, telegram):
    wakeful = Wakeful(write_home(home, telegram=telegram, **SETTINGS))
    try:
        await wakeful.start()
        telegram.say(OWNER, "Remind me in 5 seconds to stir the soup")
        await telegram.wait_for(lambda: "stir the soup" in last_lines(telegram), PATIENCE_SECS)
        assert any("Scheduled: " in text for text in telegram.texts(OWNER))

        await wakeful.cli("cron", "add", "fact", "--in", "1s", "--prompt", "What is two plus two?")
        result = await finished_run(wakeful, "fact")
        assert result["status"] == "succeeded", result
        await telegram.wait_for(lambda: was_sent(result["summary"], telegram), PATIENCE_SECS)

        (home / "HEARTBEAT.md").write_text("- Wish me a good day.")
        write_home(home, telegram=telegram, heartbeat={"every": "5s"}, **SETTINGS)
        beat = await finished_run(wakeful, "__heartbeat__")
        assert (beat["status"], beat["cause"]) == ("succeeded", "slot"), beat
        assert beat["usage"]["output_tokens"] > 0
    finally:
        await wakeful.kill()
        print(*telegram.texts(OWNER), sep="\n---\n")
    assert not any(map(RAW_CALL.search, telegram.texts(OWNER)))


def last_lines(telegram):
    """A reminder that is late opens with a line that says so."""
    return [text.splitlines()[-1].lower().rstrip(".") for text in telegram.texts(OWNER)]


def was_sent(markdown, telegram):
    words = set(re.findall(r"\w+", markdown))
    return any(words <= set(re.findall(r"\w+", text)) for text in telegram.texts(OWNER))


async def finished_run(wakeful, job):
    logged = re.compile(rf'"job": "{job}".*"run (succeeded|failed)"')
    await until(lambda: logged.search(wakeful.output), PATIENCE_SECS)
    runs = (await wakeful.cli("cron", "runs", job, "--json")).json
    return next(run for run in runs if run["status"] in ("succeeded", "failed"))


class Relay(LoopbackServer):
    """Passes each request on to Ollama, and keeps the chat requests."""

    def __init__(self, client):
        super().__init__()
        self._client = client
        self.chats = []

    def routes(self, app):
        app.router.add_route("*", "/{path:.*}", self._pass_on)

    async def _pass_on(self, request):
        body = await request.read()
        if request.path == CHAT:
            self.chats.append(json.loads(body))
        answer = await self._client.request(request.method, request.path, content=body)
        headers = {"Content-Type": answer.headers["Content-Type"]}
        return web.Response(body=answer.content, status=answer.status_code, headers=headers)


async def test_a_long_read_does_not_push_the_question_out(app, model):
    question = "Which town does orders.txt name most often?"
    text = "".join(f"Order {number} went to Ravenna by rail.\n" for number in range(1000, 1830))
    (app.home / "workspace/orders.txt").write_text(text)
    # The scripted model makes sure of the call. Then it fails, and the real one takes over.
    model.script(call("Read", path="orders.txt"), fail(503))
    run = await app.chat(question)

    ollama = httpx.AsyncClient(base_url=os.environ[URL_VARIABLE], timeout=None, trust_env=False)
    async with ollama, Relay(ollama) as relay:
        await app.configure(providers={"ollama": {"base_url": f"{relay.url}/v1"}}, **SETTINGS)
        await app.advance(1)
        sent = relay.chats[0]
        *before, result = sent["messages"]
        uncut = sent | {"messages": [*before, result | {"content": text}]}
        assert question not in await prompt_that_the_model_reads(uncut, ollama)
        assert question in await prompt_that_the_model_reads(sent, ollama)
    run = await app.scheduler.runs.load(run.id)
    print(f"{len(text):,} bytes read, {run.usage}: {app.texts()}")
    assert "Ravenna" in result["content"]
    assert run.status == "succeeded"


async def prompt_that_the_model_reads(request, ollama):
    """After Ollama has dropped the messages that do not fit."""
    answer = await ollama.post(CHAT, json=request | {"stream": False, "_debug_render_only": True})
    return answer.raise_for_status().json()["_debug_info"]["rendered_template"]
