"""Stores transcripts. Every write for a turn fails unless its run is still this process's."""

import json
from collections.abc import Sequence
from datetime import datetime

from wakeful.agent.details import NO_DETAILS, Details
from wakeful.agent.recall.search import terms_of_entry
from wakeful.agent.tables import Approval, Entry, Role, Session
from wakeful.agent.trust.marks import repeats
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.core.context import Context
from wakeful.core.db.query import Query
from wakeful.core.db.signals import Topic
from wakeful.core.text import cut_middle, shorten
from wakeful.scheduler.addresses import Destination, SessionId, SessionKind
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.outcome import Finished
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.runs.usage import Usage
from wakeful.scheduler.tables import Delivery, Run, Status
from wakeful.scheduler.timekeeping.correction import Correction
from wakeful.scheduler.views.text import Notice
from wakeful.scheduler.workers.dispatcher import Progress
from wakeful.scheduler.workers.retention import delete_old

NOTICES = SessionId("web:notices")
"""The session in which an owner without a chat reads their notices."""
_LONGEST_NOTE = 8000

_MAKE_PRIVATE = Query("UPDATE sessions SET private_to = {person_id} WHERE id = {id}")
_RESTART = Query("""
    UPDATE sessions SET summary = '', private_to = NULL,
        context_from = (SELECT coalesce(max(id), 0) + 1 FROM entries WHERE session = {id})
    WHERE id = {id}""")
_TOUCH = Query("""
    INSERT INTO sessions (id, kind, title, updated_at, unread, context_from, summary)
    VALUES ({id}, {kind}, {title}, {now}, {unread}, 0, '')
    ON CONFLICT (id) DO UPDATE SET updated_at = {now}, unread = sessions.unread OR {unread}""")


class Sessions:
    def __init__(self, context: Context, outbox: Outbox) -> None:
        self._context = context
        self._db = context.db
        self._outbox = outbox

    def entry(
        self, session: str, run_id: int | None, role: Role, text: str, details: Details = NO_DETAILS
    ) -> Entry:
        text = self._context.secrets.mask(text)
        return Entry(
            session=session,
            run_id=run_id,
            role=role.value,
            text=text,
            terms=terms_of_entry(SessionId(session), role, text),
            details_json=self._without_secrets(details),
            created_at=self._context.clock.now(),
        )

    async def begin(self, turn: Turn, text: str, preamble: str) -> Entry:
        """Save what a turn was asked. The preamble is for the model alone."""
        title = shorten(text, 60) if turn.attended else turn.run.job_name
        async with self._db.transaction():
            await self._touch([(turn.session, self._context.secrets.mask(title), False)])
            if turn.request.untrusted:  # A heartbeat's request is not the one that its run stores.
                await self.mark(turn, Checkpoint(untrusted=True))
            if turn.private and not turn.attended:
                await self.mark(turn, Checkpoint(private=True))
            if turn.private and not turn.session.chat:
                await self._db.query(_MAKE_PRIVATE, id=turn.session, person_id=turn.person.id)
            is_echo = turn.is_subagent or turn.request.named_hosts is not None
            details = Details(preamble=preamble, is_echo=is_echo)
            return await self.append(turn, Role.USER, text, details)

    async def mark(
        self, turn: Turn, update: Checkpoint | None = None, usage: Usage | None = None
    ) -> None:
        """Save facts about a turn that its later attempts must know."""
        async with self._db.transaction():
            await run_states.save_checkpoint(self._db, turn.run, update, usage)

    async def append(
        self,
        turn: Turn,
        role: Role,
        text: str,
        details: Details = NO_DETAILS,
        *,
        usage: Usage | None = None,
    ) -> Entry:
        # People do not look at a subagent's session, so its notices go to its parent's.
        session = turn.run.session_id if role == Role.NOTICE else turn.session
        marks = {"author": turn.person.id, "untrusted": _is_dictated(turn, role, text, details)}
        details = details.model_copy(update=marks)
        entry = self.entry(session, turn.run.id, role, text, details)
        async with self._db.transaction(Topic.SESSIONS):
            await run_states.save_checkpoint(self._db, turn.run, usage=usage)
            await self._db.insert_new(entry)
        return entry

    async def show(self, turn: Turn, notice: Notice) -> None:
        """Put the code's own words before the person, wherever they are talking from."""
        async with self._db.transaction():
            await self.append(
                turn, Role.NOTICE, notice.text, Details(buttons=tuple(notice.buttons))
            )
            if turn.attended and (chat := turn.run.session_id.chat):
                await self._outbox.post(chat.destination, *notice, run_id=turn.run.id)

    async def tell(self, run: Run, notice: Notice) -> None:
        """Like `show`, for a message whose turn has not begun, or that needs none."""
        details = Details(buttons=tuple(notice.buttons))
        entry = self.entry(run.session_id, run.id, Role.NOTICE, notice.text, details)
        async with self._db.transaction(Topic.SESSIONS):
            await self._db.insert([entry])
            if chat := run.session_id.chat:
                await self._outbox.post(chat.destination, *notice, run_id=run.id)

    async def add_command(self, run: Run) -> None:
        """Save the message of a run that the code has answered by itself."""
        entry = self.entry(run.session_id, run.id, Role.COMMAND, run.request.action.body)
        async with self._db.transaction():
            await self._add([entry], [(run.session_id, shorten(entry.text, 60), False)])

    async def tell_model(self, session: str, text: str) -> None:
        """Record, for later turns alone, something that happened outside the conversation."""
        async with self._db.transaction():
            await self._db.insert([self.entry(session, None, Role.CORRECTION, f"[{text}]")])

    async def rewrite_notice(self, entry: Entry, notice: Notice, outcome: str | None) -> None:
        update = {"buttons": tuple(notice.buttons), "outcome": outcome}
        async with self._db.transaction(Topic.SESSIONS):
            await Entry.filter(id=entry.id).update(
                text=self._context.secrets.mask(notice.text),
                details_json=self._without_secrets(entry.details.model_copy(update=update)),
            )

    async def of_turn(self, turn: Turn) -> list[Entry]:
        """What earlier attempts at this turn saved."""
        if turn.run.attempts == 1 and not turn.is_subagent:
            return []
        entries = Entry.filter(run_id=turn.run.id, session=turn.session)
        return await entries.exclude(role=Role.NOTICE.value).order_by("id")

    async def restart(self, session: str) -> None:
        """Start a fresh transcript. Recall still finds the old one."""
        async with self._db.transaction(Topic.SESSIONS):
            await self._db.query(_RESTART, id=session)

    async def note_results(self, finished: Sequence[Finished]) -> None:
        """What a run sent joins the context of each chat that got it."""
        entries, touched = [], []
        for run, destinations in ((one.run, one.destinations) for one in finished):
            if not run.has_news or run.cause == Cause.TASK:
                continue
            failed = run.status == Status.FAILED
            text = cut_middle((run.reason if failed else run.summary) or "", _LONGEST_NOTE)
            if failed or not run.request.action.prompt:
                role = Role.NOTICE if failed else Role.ASSISTANT
                details = Details(author=run.author, untrusted=is_untrusted(run))
                entries.append(self.entry(run.session_id, run.id, role, text, details))
            unread = run.cause != Cause.CHAT or run.session_id.kind == SessionKind.WEB
            touched.append((run.session_id, run.job_name, unread))
            for session in () if failed else _joined_sessions(run, destinations):
                entries.append(self._note(session, run, text))
                touched.append((session, run.job_name, False))
        await self._add(entries, touched)

    async def post_notice(self, delivery: Delivery, _progress: Progress) -> None:
        """The sender for the `web` destination."""
        details = Details(buttons=tuple(delivery.buttons))
        entry = self.entry(NOTICES, None, Role.NOTICE, delivery.text, details)
        async with self._db.transaction():
            await self._add([entry], [(NOTICES, "Notices", True)])

    async def correct_times(self, correction: Correction) -> None:
        await correction.redate(Entry, "created_at")
        await correction.redate(Session, "updated_at")
        await correction.move_set(Approval.filter(allowed__isnull=True), "asked_at")

    async def prune(self, before: datetime) -> None:
        active = "SELECT 1 FROM runs WHERE runs.id = entries.run_id AND finished_at IS NULL"
        await delete_old(
            self._db, "entries", f"created_at < {{cutoff}} AND NOT EXISTS ({active})", before
        )
        await delete_old(self._db, "sessions", "updated_at < {cutoff}", before)
        await delete_old(self._db, "approvals", "asked_at < {cutoff}", before)

    def _note(self, session: str, run: Run, text: str) -> Entry:
        people, chat = self._context.people, SessionId(session).chat
        reader = (chat and people.find(chat.id)) or people.find(run.author) or people.owner
        now = self._context.clock.now().astimezone(reader.zone)
        sent = f"Sent here by the job “{run.job_name}”, {now:%a %F %R} {reader.zone.key}"
        details = Details(preamble=sent, untrusted=is_untrusted(run), author=run.author)
        return self.entry(session, None, Role.NOTE, text, details)

    def _without_secrets(self, details: Details) -> str:
        """Signed thinking that holds a secret is dropped, since masking breaks its signature."""
        mask = self._context.secrets.mask
        of_calls = [call.provider_data for call in details.tool_calls]
        signed = json.dumps([details.provider_data, of_calls])
        if mask(signed) != signed:
            details = details.without_provider_data()
        return mask(details.to_json())

    async def _add(self, entries: list[Entry], touched: list[tuple[SessionId, str, bool]]) -> None:
        if touched:
            await self._db.insert(entries)
            await self._touch(touched)
            self._db.signal(Topic.SESSIONS)

    async def _touch(self, sessions: list[tuple[SessionId, str, bool]]) -> None:
        now = self._context.clock.now()
        rows = (
            {"id": id_, "kind": id_.kind, "title": title, "now": now, "unread": unread}
            for id_, title, unread in sorted(sessions)
        )
        await self._db.for_each(_TOUCH, rows)


def _is_dictated(turn: Turn, role: Role, text: str, details: Details) -> bool:
    """At second hand, only what repeats outside text is marked, or the mark would never end."""
    if is_untrusted(turn.run):
        return True
    if not turn.second_hand or role in (Role.USER, Role.CORRECTION):
        return False
    return repeats(
        " ".join([text, *(call.arguments for call in details.tool_calls)]), turn.second_hand
    )


def _joined_sessions(run: Run, destinations: Sequence[Destination]) -> set[SessionId]:
    action, origin = run.request.action, run.request.origin
    sessions = {chat.session for place in destinations if (chat := place.chat)}
    if action.session_mode == "main" and action.session_id:
        sessions.add(action.session_id)
    elif origin and not origin.chat and action.deliver != "none":
        sessions.add(origin)
    return sessions - {run.session_id}
