"""Reads a message as the answer to a question that the code has asked, if it is one."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime

from wakeful.agent.agent import Agent
from wakeful.agent.questions import Subject, find_question
from wakeful.agent.reminders.saving import finish_reminder
from wakeful.agent.tables import Approval
from wakeful.chat.incoming import Incoming
from wakeful.core.errors import UserError
from wakeful.core.time.places import AmbiguousPlaceError, find_zone
from wakeful.scheduler.jobs.names import UNTIL, Reading, cuts_at
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.holidays import find_region
from wakeful.scheduler.schedules.words.reader import is_reminder_request
from wakeful.scheduler.tables import DeliveryStatus
from wakeful.scheduler.views.text import Notice

_YES = re.compile(r"(?i)(?:y|yes|yeah|yep|ok|okay|sure|allow|go ahead|do it)(?:,? please)?[.!\s]*")
_NO = re.compile(r"(?i)(?:n|no|nope|deny|don['’]?t|cancel)(?:,? thanks)?[.!\s]*")
_SMALL_TALK = re.compile(r"(?i)(?:thanks?(?: you)?|thx|ok|okay|hi|hello|hey|yes|no|cool|great)?\W*")
_MOST_WORDS_IN_A_CITY = 6
_UNSURE = "I cannot be sure what that yes is for, so my question stands. Press Allow or Deny."


class Answers:
    def __init__(self, scheduler: Scheduler, agent: Agent) -> None:
        self._scheduler = scheduler
        self._agent = agent

    async def take(self, message: Incoming) -> Notice | None:
        """The reply. None if the message answers nothing, and is for the model."""
        if message.is_forwarded or message.attachments:
            return None
        if reply := await self._to_approval(message):
            return reply
        text, actor, said_at = message.text, message.actor, message.said_at
        # The reader may have said that it needs their city before it can go on.
        may_need_city = not actor.person.zone_is_known and bool(
            await find_question(Subject.REMINDER, actor, said_at)
        )
        if reply := await finish_reminder(self._scheduler, text, actor, said_at):
            return reply
        if await self._names_their_city(message, may_need_city=may_need_city):
            return await self._scheduler.move_to(actor.person, text)
        return None

    async def look_up_place(self, message: Incoming) -> None:
        """If it may name their place, look that up. Only a process's first look-up is slow."""
        if command := message.command:
            if command.name == "timezone" and command.words:
                await _is_a_place(place_and_end(command.words).name)
            elif command.name == "region" and command.words:
                with suppress(UserError):
                    await asyncio.to_thread(find_region, command.words)
        elif not message.person.zone_is_known and await find_question(
            Subject.CITY, message.actor, message.said_at
        ):
            await _is_a_place(message.text)

    async def _to_approval(self, message: Incoming) -> Notice | None:
        text, approvals = message.text.strip(), self._agent.approvals
        allows = _YES.fullmatch(text) is not None
        if not (allows or _NO.fullmatch(text)):
            return None
        approval = await approvals.waiting_in(message.session, message.person)
        if approval is None:
            return None
        if allows and not await self._is_about(approval, message):
            return Notice(_UNSURE)
        verb = Verb.ALLOW if allows else Verb.DENY
        return Notice(await approvals.answer(approval.id, message.person, verb))

    async def _is_about(self, approval: Approval, message: Incoming) -> bool:
        """Not if it replies to something else, or was written before the question could be read."""
        allow = button("Allow", Verb.ALLOW, approval.id)
        if message.quote:
            return any(one.data == allow.data for one in message.quote.buttons)
        shown_at: datetime | None = approval.asked_at
        for delivery in await self._scheduler.outbox.of_runs([approval.run_id]):
            if any(one.data == allow.data for one in delivery.buttons):
                shown_at = delivery.settled_at if delivery.status == DeliveryStatus.SENT else None
        return shown_at is not None and shown_at <= message.said_at

    async def _names_their_city(self, message: Incoming, *, may_need_city: bool) -> bool:
        text, actor = message.text, message.actor
        is_short = 0 < len(text.split()) <= _MOST_WORDS_IN_A_CITY
        if actor.person.zone_is_known or not is_short or is_reminder_request(text):
            return False
        was_asked = await find_question(Subject.CITY, actor, message.said_at) is not None
        if was_asked and not (self._agent.models.default_name or _SMALL_TALK.fullmatch(text)):
            return True  # Nothing else could read it, and a refusal suggests the nearest city.
        return (was_asked or may_need_city) and await _is_a_place(text)


def place_and_end(words: str) -> Reading:
    """What follows /timezone."""
    return next(cuts_at(words, UNTIL), Reading(words))


async def _is_a_place(text: str) -> bool:
    try:
        await find_zone(text)
    except AmbiguousPlaceError:
        return True  # Its refusal asks which one they mean.
    except UserError:
        return False
    return True
