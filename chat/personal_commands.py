"""The commands about people, their settings and the conversation itself."""

from secrets import randbelow

from wakeful.agent.questions import Subject, open_question
from wakeful.agent.trust.allowances import list_allowances
from wakeful.chat import summaries
from wakeful.chat.answers import place_and_end
from wakeful.chat.invocation import Invocation
from wakeful.chat.members import INVITATION_KEY, describe_region, invitation, set_region
from wakeful.core.context import Context
from wakeful.core.errors import UserError
from wakeful.core.text import count
from wakeful.core.time.moments import DailyWindow
from wakeful.core.time.places import find_zone
from wakeful.core.time.zones import describe_zone, zone_label
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.zones import ZoneChange
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.schedules.holidays import find_region
from wakeful.scheduler.views.text import Notice


async def start(call: Invocation) -> Notice:
    if chat := call.message.session.chat:
        await call.scheduler.outbox.send_again(chat.destination)
    return Notice(await welcome(call.context, call.actor))


async def welcome(context: Context, actor: Actor) -> str:
    """The first words that a person gets. They ask for a city while their zone is unknown."""
    person = actor.person
    opening = (
        f"Hi, I'm Wakeful{', and you are my owner' if person.is_owner else ''}. "
        "I send reminders and run jobs on time.\n"
        "Try: remind me in 20 min to stretch\n/help lists the rest.\n\n"
    )
    if not person.zone_is_known:
        return opening + await _ask_for_city(context, actor)
    zone = describe_zone(person.zone)
    return f"{opening}Your time zone is {zone}. If not, send /timezone and your city."


async def timezone(call: Invocation) -> Notice:
    person = call.actor.person
    if call.words:
        place, _, until = place_and_end(call.words)
        if until is None:
            return await call.scheduler.move_to(person, place)
        zone = await find_zone(place) if place else person.zone
        return call.scheduler.receipts.for_zone(
            await call.scheduler.bulk.travel(person, zone, until)
        )
    if not person.zone_is_known:
        return Notice(await _ask_for_city(call.context, call.actor))
    current = call.scheduler.receipts.for_zone(
        ZoneChange(person.zone, person.away_until, person.home_zone)
    ).text
    return Notice(f"{current} To change it, send /timezone and your city.")


async def region(call: Invocation) -> Notice:
    person, people = call.actor.person, call.context.people
    if not call.words:
        return Notice(f"{describe_region(person)} To change that, send a code: /region DE-BY")
    before = people.own_region(person.id)
    code = None if call.words.lower() == "off" else find_region(call.words)
    undo = [button("Undo", Verb.REGION, person.id, before or "")] if code != before else []
    line = await set_region(call.context, person, code)
    return Notice(f"{line} Jobs that you have already keep theirs.", undo)


async def quiet(call: Invocation) -> Notice:
    person = call.actor.person
    hours = person.quiet_hours
    if call.words:
        hours = None if call.words.lower() == "off" else DailyWindow.parse(call.words)
        await call.context.people.update(person.id, quiet_hours=str(hours) if hours else None)
    if hours is None:
        return Notice("You have no quiet hours. To set them: /quiet 22:00-07:00")
    return Notice(
        f"Quiet hours: {hours} ({zone_label(person.zone.key)}). Alerts wait until they end; "
        "what you scheduled for a time still comes. /quiet off ends them."
    )


async def usage(call: Invocation) -> Notice:
    return Notice(await summaries.usage(call.agent.budget, call.actor.person))


async def status(call: Invocation) -> Notice:
    return Notice(await call.installation.describe_status(call.actor))


async def new(call: Invocation) -> Notice:
    await call.agent.sessions.restart(call.message.session)
    return Notice("Started a fresh conversation. Your jobs and memory stay.")


async def stop(call: Invocation) -> Notice:
    stopped = await call.turns.stop(call.actor.person, call.message.session)
    others = {"background task": stopped.tasks, "wake-up": stopped.wakeups}
    if ended := [count(number, kind) for kind, number in others.items() if number]:
        return Notice(f"Stopped, including {' and '.join(ended)}.")
    if stopped.runs or call.message.dropped:
        return Notice("Stopped.")
    return Notice("I wasn't working on anything here. To pause a job, see /jobs.")


async def users(call: Invocation) -> Notice:
    return call.members.listing()


async def allowed(call: Invocation) -> Notice:
    return await list_allowances(call.actor.person)


async def invite(call: Invocation) -> Notice | None:
    """The link is a secret, so it is made as the bot sends it, and no transcript holds it."""
    owner = call.actor.person
    if owner.id == UNPAIRED_OWNER or not call.installation.has_bot():
        raise UserError(
            "People join through Telegram, which is not set up yet.",
            fix="Run `wakeful init`, and open the link that it prints.",
        )
    number = randbelow(10**18)
    await call.scheduler.outbox.tell(owner.id, *invitation(number), key=f"{INVITATION_KEY}{number}")
    if call.message.session.chat:
        return None
    return Notice("People join through Telegram, so the link goes to your chat with the bot.")


async def _ask_for_city(context: Context, actor: Actor) -> str:
    await open_question(context, Subject.CITY, actor, context.clock.now())
    return "Which city are you in? I need it for your time zone."
