"""Who is asking, and from where."""

from dataclasses import dataclass

from wakeful.core.users import Person
from wakeful.scheduler.outbox.destinations import Chat


@dataclass(frozen=True)
class Actor:
    person: Person
    origin: str | None = None
    """The session that they are acting in."""
    from_chat: bool = False
    """Limits apply to what is made by chat, and its commands need approval of their own."""
    approves: bool = False
    """They have seen and allowed the commands of the job that they are saving."""

    @property
    def trusted(self) -> bool:
        return self.approves or not self.from_chat

    @property
    def group(self) -> Chat | None:
        chat = Chat.parse(self.origin)
        return chat if chat and chat.is_group else None
