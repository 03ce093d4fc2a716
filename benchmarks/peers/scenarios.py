"""What is measured. Each scenario gets a fresh contender and returns figures by name."""

import asyncio
import re
import time
from contextlib import suppress
from statistics import median

from benchmarks.peers.contenders import USERS, Due
from tests.support.models import hang

CHECKLIST = "## Active Tasks\n\n- Check whether anything needs attention.\n"
_PATIENCE_SECS = 40


def echo(request):
    """An instant model, whose answer names the job or message that it is for."""
    tags = re.findall(r"tag\d+", request.last_user_text)
    return f"answer {tags[-1]}." if tags else "HEARTBEAT_OK"


async def arrival(contender, tag, chat=USERS[0], timeout=_PATIENCE_SECS):
    """When the answer's message arrived. nanobot sends a fragment and edits it: that counts."""

    def find():
        return next(
            (sent for sent in contender.telegram.sent_to(chat) if f"{tag}." in sent.text), None
        )

    return (await contender.telegram.wait_for(find, timeout)).time


async def until(moment):
    await asyncio.sleep(moment - time.time())


async def launch(contender, idle_jobs, **kind):
    await contender.set_up(idle_jobs=idle_jobs, **kind)
    times = []
    for _ in range(6):
        times.append(await contender.start())
        await contender.kill()
    return {" ".join(("launch", str(idle_jobs), *kind)): median(times[1:])}


async def chat(contender):
    await contender.set_up()
    await contender.start()
    await asyncio.sleep(5)
    waits, cpu = [], []
    for number in range(21):
        before, said = contender.cpu_secs, time.time()
        contender.telegram.say(USERS[0], f"hi tag{number}")
        waits.append(await arrival(contender, f"tag{number}") - said)
        await asyncio.sleep(1.1)  # Telegram allows a chat one message a second.
        cpu.append(contender.cpu_secs - before)
    memory, before = contender.memory_mib, contender.cpu_secs
    await asyncio.sleep(60)
    return {
        "answer": median(waits) * 1000,
        "answer cpu": median(cpu) * 1000,
        "memory": memory,
        "request": contender.model.requests[0].size,
        "idle cpu": (contender.cpu_secs - before) * 1000,
    }


async def lateness(contender, idle_jobs, **kind):
    await contender.set_up(idle_jobs=idle_jobs, **kind)
    first = time.time() + 12
    jobs = [Due(f"tag{number}", first + number * 2.5) for number in range(11)]
    await contender.add(jobs)
    await contender.start()
    return {
        " ".join(("due", str(idle_jobs), *kind)): median(
            [await arrival(contender, job.name) - job.at for job in jobs]
        )
        * 1000
    }


async def burst(contender, size):
    await contender.set_up()
    due = time.time() + 12
    jobs = [Due(f"tag{number}", due, USERS[number]) for number in range(size)]
    await contender.add(jobs)
    await contender.start()
    return {
        f"burst {size}": max([await arrival(contender, job.name, job.chat, 600) for job in jobs])
        - due
    }


async def heartbeat(contender):
    await contender.set_up(heartbeat=CHECKLIST)
    await contender.start()
    contender.telegram.say(USERS[0], "hi tag0")  # nanobot reports to the last chat.
    await arrival(contender, "tag0")
    await asyncio.sleep(1)
    requests = contender.model.requests
    await contender.model.wait_for_requests(len(requests) + 1, _PATIENCE_SECS)
    first = requests[-1].arrived
    await asyncio.sleep(1.5)
    return {"heartbeat": sum(request.size for request in requests if request.arrived >= first)}


async def help_command(contender):
    await contender.set_up(idle_jobs=100)
    figures = {"help": await _time_command(contender, "--help")}
    listing = ("cron", "list") if contender.name == "Wakeful" else ("--help",)
    return figures | {"list": await _time_command(contender, *listing)}


async def _time_command(contender, *arguments):
    times = []
    for _ in range(12):
        started = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            *contender.program, *arguments, stdout=asyncio.subprocess.DEVNULL, env=contender.env
        )
        assert await process.wait() == 0
        times.append(time.perf_counter() - started)
    return median(times[1:]) * 1000


async def many_runs(contender):
    await contender.set_up()
    schedule = {"kind": "interval", "every_ms": 1000}
    await contender.import_jobs(
        [
            {"name": f"tag{user}", "schedule": schedule, "prompt": f"tag{user}", "deliver": [user]}
            for user in USERS[:80]
        ]
    )
    await contender.start()
    figures, telegram = {}, contender.telegram
    for runs in (1000, 10_000):
        await telegram.wait_for(lambda runs=runs: len(telegram.sent) >= runs, 600)
        figures[f"memory {runs}"] = contender.memory_mib
    return figures


async def killed_during_model_call(contender):
    job = await _one_job(contender)
    contender.model.script(hang())
    await contender.model.wait_for_requests(1, _PATIENCE_SECS)
    await contender.kill()
    await contender.start()
    return {"killed": await _fate(contender, job)}


async def telegram_down(contender):
    job = await _one_job(contender)
    await until(job.at - 1)
    contender.telegram.fail("*", 502, times=None)
    await asyncio.sleep(20)
    contender.telegram.clear_faults()
    return {"outage": await _fate(contender, job)}


async def due_while_down(contender):
    job = await _one_job(contender)
    await asyncio.sleep(1)
    await contender.kill()
    await until(job.at + 3)
    await contender.start()
    return {"down": await _fate(contender, job)}


async def _one_job(contender):
    await contender.set_up()
    job = Due("tag0", time.time() + 10)
    await contender.add([job])
    await contender.start()
    return job


async def _fate(contender, job):
    since = time.time()
    with suppress(AssertionError):
        return f"delivered after {max(await arrival(contender, job.name) - since, 0):.1f} s"
    return f"not delivered in {_PATIENCE_SECS} s"
