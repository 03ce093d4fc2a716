"""An earlier run or a job's message, in the form in which one person's later turn sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from wakeful.agent.conversation.tokens import tokens_in
from wakeful.agent.conversation.transcript import abridged, in_words
from wakeful.agent.details import Details
from wakeful.agent.llm.messages import Message
from wakeful.agent.tables import Role
from wakeful.agent.trust.marks import NOT_SHOWN, untrusted
from wakeful.core.users import People, Person
from wakeful.scheduler.addresses import SessionId

_UNANSWERED = Message(role="user", text="[A message that got no answer is left out here.]")
# Providers join one user message to the next, so an answer has to stand between them.
_STOPPED = Message(role="assistant", text="(The user stopped that request. I will not resume it.)")
_NOT_THE_USER = Message(role="assistant", text="(Those are not the user's words, so no request.)")


class Said(NamedTuple):
    entry_id: int
    role: str
    message: Message
    details: Details

    @property
    def is_answer(self) -> bool:
        return self.role == Role.ASSISTANT and not self.message.tool_calls


@dataclass
class Exchange:
    """The messages of one earlier run, which stay together even if others came in between."""

    first_id: int
    is_turn: bool
    messages: list[Message]
    outside_text: str = ""
    """What of it another person wrote, or outside text may have dictated."""
    own_part: Sequence[Message] = ()
    """What stands in for the messages once that is no longer shown."""

    @classmethod
    def of(
        cls,
        said: list[Said],
        reader: Person,
        session: SessionId,
        people: People,
        *,
        was_stopped: bool,
    ) -> Self:
        first = said[0]
        ending = [_STOPPED] if was_stopped else []
        exchange = cls(
            first.entry_id, first.role == Role.USER, [one.message for one in said] + ending
        )
        if is_another_s(first.role, first.details, session, reader):
            exchange._set_apart(people.name_of(first.details.author))
        elif first.role == Role.NOTE and first.details.untrusted:
            exchange._set_apart("a job of the user's that read outside text")
        elif dictated := [one for one in said if one.details.untrusted and one.role != Role.USER]:
            exchange.outside_text = _text_of([one.message for one in dictated])
            own = in_words([one.message for one in said if one not in dictated])
            exchange.own_part = [*own, Message(role="assistant", text=NOT_SHOWN), *ending]
        return exchange

    def without_outside_text(self) -> Self:
        if not self.outside_text:
            return self
        return replace(self, messages=list(self.own_part), outside_text="")

    def shorten(self, tokens: int) -> None:
        """Its tool calls give way to what was said."""
        for shorter in (abridged, in_words):
            if tokens_in(self.messages) > tokens:
                self.messages = shorter(self.messages)

    def in_plain_words(self) -> Self:
        """A message that was never answered may be the very thing that a provider refuses."""
        is_answered = not self.is_turn or any(one.role == "assistant" for one in self.messages)
        return replace(self, messages=in_words(self.messages) if is_answered else [_UNANSWERED])

    def _set_apart(self, author: str) -> None:
        """All of it is outside text, since the answers to such words may obey them."""
        opening, *rest = self.messages
        self.outside_text = _text_of(self.messages)
        self.own_part = [Message(role="user", text=NOT_SHOWN), _NOT_THE_USER]
        self.messages = [Message(role="user", text=untrusted(opening.text, author)), *rest]
        if not rest or rest[-1].role != "assistant":
            self.messages.append(_NOT_THE_USER)


def is_another_s(role: str, details: Details, session: SessionId, reader: Person) -> bool:
    """Where version 0.1 left the author open, it may have been anyone who can write there."""
    if details.author is not None:
        return not reader.has_id(details.author)
    return role == Role.NOTE or (bool(session.group) and role != Role.CORRECTION)


def _text_of(messages: Sequence[Message]) -> str:
    calls = (call.arguments for message in messages for call in message.tool_calls)
    return "\n".join([*(message.text for message in messages), *calls])
