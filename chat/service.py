"""Takes what a person says on any face: a command, an answer to a question, or a turn."""

from textwrap import indent

from wakeful.agent.agent import Agent
from wakeful.agent.questions import Subject, close_question
from wakeful.agent.trust.marks import untrusted
from wakeful.agent.trust.quotes import provenance_of
from wakeful.chat import commands
from wakeful.chat.answers import Answers
from wakeful.chat.buttons import Buttons
from wakeful.chat.incoming import Incoming, Quote
from wakeful.chat.invocation import Installation, Invocation, Outcome
from wakeful.chat.job_pages import JobPages
from wakeful.chat.members import Members
from wakeful.chat.model_command import ModelSwitch
from wakeful.chat.transcripts import Transcripts
from wakeful.chat.turns import Turns, check_length
from wakeful.core.errors import UserError
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run
from wakeful.scheduler.views.text import Notice


class ChatService:
    def __init__(self, scheduler: Scheduler, agent: Agent, installation: Installation) -> None:
        self._context = scheduler.context
        self._scheduler = scheduler
        self._agent = agent
        self._installation = installation
        self._pages = JobPages(self._context, scheduler.jobs, scheduler.receipts)
        self._members = Members(self._context, installation.listed_ids)
        self._answers = Answers(scheduler, agent)
        self.buttons = Buttons(scheduler, agent, self._pages, self._members)
        self.transcripts = Transcripts(self._context.db, agent, self.buttons)
        self.turns = Turns(scheduler, agent)
        ModelSwitch(agent, installation.save_model).register()

    async def prepare(self, message: Incoming) -> None:
        """Do slow work before the transaction opens, since every reminder waits for its end."""
        await self._answers.look_up_place(message)

    async def receive(self, message: Incoming) -> Outcome:
        """The reply, or the turn that will give one. Raises `UserError` for a refusal.

        It joins the caller's transaction, so a face can record with it that the message was
        handled. The face shows the reply or the refusal; a turn answers by itself.
        """
        async with self._context.db.transaction():
            if command := message.command:
                await close_question(self._context, Subject.REMINDER, message.actor)
                return await commands.run(command.name, self._invocation(message, command.words))
            return await self._answers.take(message) or await self._queue(message)

    async def receive_in_transcript(self, message: Incoming) -> Run:
        """For the web chat and the terminal, which show a session's transcript.

        A reply or a refusal is written there under a run that has ended already, so these faces
        follow every message in the same way.
        """
        check_length(message.text)
        await self.prepare(message)
        try:
            async with self._context.db.transaction():
                outcome = await self.receive(message)
                if isinstance(outcome, Run):
                    return outcome
                return await self.turns.record(message, outcome)
        except UserError as error:
            return await self.turns.record(message, Notice(str(error)), refused=True)

    async def _queue(self, message: Incoming) -> Run:
        text = message.text or ("(A file with no message.)" if message.attachments else "Hello")
        if message.is_forwarded:
            text = f"A forwarded message:\n{untrusted(text, message.forwarded_from)}"
        has_model = self._agent.models.default_name is not None
        if has_model and not message.person.zone_is_known:  # What comes next answers the model.
            await close_question(self._context, Subject.CITY, message.actor)
        # With no model, the quoted text would be read as part of a reminder.
        quote = await self._traced(message.quote, message) if message.quote and has_model else None
        attachments = [*(quote.attachments if quote else ()), *message.attachments]
        # People send their own photos, but mostly other people's documents.
        has_document = any(not one.media_type.startswith("image/") for one in attachments)
        return await self.turns.say(
            message.person,
            message.session,
            f"{_for_the_model(quote)}\n\n{text}" if quote else text,
            said_at=message.said_at,
            attachments=attachments,
            untrusted=message.is_forwarded or has_document or bool(quote and quote.from_outside),
        )

    async def _traced(self, quote: Quote, message: Incoming) -> Quote:
        if not quote.is_ours:
            return quote
        is_outside, author = await provenance_of(quote.text, message.session, message.person)
        is_named = author is not None and not message.person.has_id(author)
        name = self._context.people.name_of(author) if is_named else None
        return quote._replace(from_outside=is_outside, author=name)

    def _invocation(self, message: Incoming, words: str) -> Invocation:
        return Invocation(
            message=message,
            words=words,
            context=self._context,
            scheduler=self._scheduler,
            agent=self._agent,
            installation=self._installation,
            pages=self._pages,
            buttons=self.buttons,
            members=self._members,
            turns=self.turns,
        )


def _for_the_model(quote: Quote) -> str:
    shown = untrusted(quote.text, quote.author) if quote.from_outside else indent(quote.text, "> ")
    problem = f"\nIts file is not available: {quote.problem}" if quote.problem else ""
    return f"In reply to:\n{shown}{problem}"
