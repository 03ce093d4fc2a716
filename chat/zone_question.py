"""Takes a bare city as the answer, after the bot has asked a person for their time zone."""

import re
from itertools import takewhile

from wakeful.core.errors import UserError
from wakeful.core.time.zones import find_zone
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.words.reader import is_reminder_request
from wakeful.scheduler.tables import Delivery
from wakeful.scheduler.views.text import Notice

QUESTION = "Which city are you in? I need it for your time zone."
_SMALL_TALK = re.compile(r"(?i)(?:thanks?(?: you)?|thx|ok|okay|hi|hello|hey|yes|no|cool|great)?\W*")
_MOST_WORDS = 6
_MESSAGES_BACK = 3


async def answer_with_city(
    scheduler: Scheduler, actor: Actor, text: str, has_model: bool
) -> Notice | None:
    """None if the text is not such an answer. A model is left what may not be a city."""
    if actor.person.zone_is_known or not 0 < len(text.split()) <= _MOST_WORDS:
        return None
    if is_reminder_request(text) or not await _was_asked(actor):
        return None
    try:
        find_zone(text)
    except UserError:
        if has_model or _SMALL_TALK.fullmatch(text):
            return None
    return await scheduler.move_to(actor.person, text)


async def _was_asked(actor: Actor) -> bool:
    """Not if the model has spoken since: "Sofia" may then be a name."""
    sent = Delivery.filter(lane=actor.chat.destination.lane)
    latest = await sent.order_by("-id").limit(_MESSAGES_BACK)
    return any("time zone" in one.text for one in takewhile(lambda one: not one.markdown, latest))
