"""Who is asking, and from where."""

from dataclasses import dataclass

from wakeful.core.users import Person
from wakeful.scheduler.addresses import WEB, Chat, Destination, SessionId


@dataclass(frozen=True)
class Actor:
    person: Person
    origin: SessionId | None = None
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
        return self.origin.group if self.origin else None

    @property
    def reply_to(self) -> Destination:
        """Where they read what is sent to the place that they are acting in."""
        chat = self.origin.chat if self.origin else None
        return chat.destination if chat else WEB

    @property
    def chat(self) -> Chat:
        """The group that they are in, or else their own chat."""
        return Chat((self.group or self.person).id)
