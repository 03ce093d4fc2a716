import asyncio
from datetime import timedelta

from tests.support.clock import ManualClock
from wakeful.core.loops import repeat, stop


async def let_pass(clock, seconds):
    for _ in range(seconds):
        await clock.advance_when_idle(1)
    await clock.idle()


async def test_a_duty_outlives_its_errors():
    clock, steps = ManualClock(), []

    async def step():
        steps.append(clock.now())
        if len(steps) < 3:
            raise KeyError

    duty = asyncio.create_task(repeat(step, clock, asyncio.Event()))
    await let_pass(clock, 10)
    await stop(duty)
    assert len(steps) == 3


async def test_a_duty_still_takes_its_safety_step_after_the_clock_steps_back():
    clock, steps = ManualClock(), []

    async def step():
        steps.append(clock.now())
        return clock.now() + timedelta(days=1)

    duty = asyncio.create_task(repeat(step, clock, asyncio.Event(), at_least_every=15))
    await let_pass(clock, 1)
    clock.step_to("2027-01-08T09:00Z")
    await let_pass(clock, 15)
    await stop(duty)
    assert len(steps) == 2
