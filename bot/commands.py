"""The slash commands. None needs a model, and each is a thin caller of a service."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from typing import NamedTuple

from wakeful.agent.agent import Agent
from wakeful.agent.conversation.reminders import save_reminder
from wakeful.bot.access import Access, welcome
from wakeful.bot.inbound.arrivals import close_waiting
from wakeful.bot.menu import MENU
from wakeful.chat import summaries, zone_question
from wakeful.chat.job_pages import JobPages, fitting, needs_confirming
from wakeful.core.errors import NotAllowedError, NotFoundError, UserError
from wakeful.core.text import count, shorten
from wakeful.core.time.moments import DailyWindow
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.authors import Moves
from wakeful.scheduler.jobs.spec import MAX_NAME_LENGTH
from wakeful.scheduler.outbox.buttons import Verb
from wakeful.scheduler.outbox.pending import pending_results
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.views.text import Notice
from wakeful.scheduler.views.why import explain

_MOST_CHOICES = 8
_RUNS_SEARCHED = 200
_REMIND_HELP = """\
Tell me when and what, for example:
/remind in 20 min call Sam
/remind tomorrow at 9 pay the rent
/remind every weekday at 8 take the pills"""


class Invocation(NamedTuple):
    actor: Actor
    words: str
    said_at: datetime


@dataclass(frozen=True)
class Commands:
    scheduler: Scheduler
    agent: Agent
    access: Access
    pages: JobPages
    describe_status: Callable[[Actor], Awaitable[str]]

    async def run(self, name: str, request: Invocation) -> Notice | None:  # noqa: C901 (a table)
        actor, words, _ = request
        _check(name, actor)
        match name:
            case "start":
                await self.scheduler.outbox.send_again(actor.reply_to)
                return Notice(welcome(actor.person))
            case "help":
                return Notice(self._help(actor))
            case "remind" if words:
                return await save_reminder(self.scheduler, words, actor, request.said_at)
            case "remind":
                return Notice(_REMIND_HELP)
            case "jobs":
                return await self.pages.page(actor)
            case "agenda":
                return Notice(await summaries.week(self.scheduler, actor))
            case "runs" if not words:
                return Notice(await summaries.runs(self.scheduler, actor, None))
            case "runs" | "why" | "run" | "pause" | "resume" | "delete":
                return await self._on_job(name, actor, words)
            case "timezone":
                return await self._timezone(actor, words)
            case "quiet":
                return Notice(await self._quiet(actor, words))
            case "usage":
                return Notice(await summaries.usage(self.agent.budget, actor.person))
            case "new":
                await self.agent.sessions.restart(actor.origin or "")
                return Notice("Started a fresh conversation. Your jobs and memory stay.")
            case "stop":
                return Notice(await self._stop(actor))
            case "status":
                return Notice(await self.describe_status(actor))
            case "users":
                return self.access.list_people()
            case "invite":
                await self.access.invite(actor.person)
        return None

    def _help(self, actor: Actor) -> str:
        opening = "Say what you need, such as: remind me tomorrow at 9 to call Sam"
        if self.agent.models.default_name:
            opening += "\nor: every weekday at 8, sum up the news for me"
        offered = (entry for entry in MENU.values() if actor.person.is_owner or not entry.for_owner)
        lines = (f"/{entry.name} – {entry.purpose}" for entry in offered if entry.name != "start")
        return "\n".join([opening, "", *lines])

    async def _on_job(self, command: str, actor: Actor, words: str) -> Notice:
        if not words:
            return await self.pages.page(actor)
        with suppress(NotFoundError):
            return await self._act(command, words, actor)
        names = fitting(words, await self._names(command, actor))
        if not names:
            missing = f"Not found: there is no job “{shorten(words, MAX_NAME_LENGTH)}”."
            raise NotFoundError(f"{missing} /jobs lists yours.")
        if len(names) > 1:
            choices = (f"/{command} {name}" for name in names[:_MOST_CHOICES])
            return Notice("\n".join(["Several jobs fit. Send one of these:", *choices]))
        return await self._act(command, names[0], actor, is_guess=True)

    async def _names(self, command: str, actor: Actor) -> list[str]:
        """Of the jobs, and of those that are gone if the command has a use for them."""
        names = await self.scheduler.jobs.listing(actor).names()
        if command == "delete":
            return names + [
                one.name for one in await pending_results(self.scheduler.context, actor)
            ]
        if command in ("why", "runs"):
            past = await self.scheduler.runs.history(actor, limit=_RUNS_SEARCHED, idle_beats=False)
            return names + [run.job_name for run in past]
        return names

    async def _act(
        self, command: str, name: str, actor: Actor, *, is_guess: bool = False
    ) -> Notice:
        if command == "why":
            return Notice(await explain(self.scheduler, name, actor))
        if command == "runs":
            return Notice(await summaries.runs(self.scheduler, actor, name))
        verb = Verb(command)
        try:
            job = await self.scheduler.jobs.find(name, actor)
        except NotFoundError:
            if verb == Verb.DELETE and (offer := await self.pages.offer_to_cancel(actor, name)):
                return offer
            raise
        # Part of a name is a guess, and a deletion cannot be undone.
        if needs_confirming(job, verb, actor) or (is_guess and verb == Verb.DELETE):
            return self.pages.confirmation(job, verb, actor)
        return Notice(await self.agent.presses.press(f"{verb}:{job.id}", actor))

    async def _timezone(self, actor: Actor, place: str) -> Notice:
        if place:
            return await self.scheduler.move_to(actor.person, place)
        if not actor.person.zone_is_known:
            return Notice(zone_question.QUESTION)
        current = self.scheduler.receipts.for_zone(actor.person.zone, Moves()).text
        return Notice(f"{current} To change it, send /timezone and your city.")

    async def _quiet(self, actor: Actor, words: str) -> str:
        hours = actor.person.quiet_hours
        if words:
            hours = None if words.lower() == "off" else DailyWindow.parse(words)
            await self.scheduler.context.people.update(
                actor.person.id, quiet_hours=str(hours) if hours else None
            )
        if hours is None:
            return "You have no quiet hours. To set them: /quiet 22:00-07:00"
        return (
            f"Quiet hours: {hours} ({actor.person.zone.key}). Alerts wait until they end; "
            "what you scheduled for a time still comes. /quiet off ends them."
        )

    async def _stop(self, actor: Actor) -> str:
        session = actor.origin or actor.chat.session
        dropped = await close_waiting(waits_in=session, sender=actor.person.id)
        turns = await self.agent.chats.stop(actor.person, session)
        if tasks := await self.agent.tasks.stop_all(actor.person, session):
            return f"Stopped, including {count(tasks, 'background task')}."
        if turns or dropped:
            return "Stopped."
        return "I wasn't working on anything here. To pause a job, see /jobs."


def _check(name: str, actor: Actor) -> None:
    if (entry := MENU.get(name)) is None:
        nearest = get_close_matches(name, MENU, n=1, cutoff=0.7)
        fix = f"Did you mean /{nearest[0]}?" if nearest else "/help lists what I know."
        raise UserError(f"I don't know /{name}. {fix}")
    if entry.for_owner and not actor.person.is_owner:
        raise NotAllowedError(f"Only the owner can use /{name}.")
    if entry.private and actor.group:
        raise NotAllowedError(f"Send me /{name} in a private chat.")
