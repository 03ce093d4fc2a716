"""What the fake Telegram remembers: calls, chats, and the messages that the bot sent."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Call:
    method: str
    params: dict
    time: float  # time.time() on arrival
    fault: object = None
    status: int | None = None  # None while no answer has been given
    error: str | None = None
    sent: "Sent | None" = field(default=None, repr=False)


@dataclass(eq=False)
class Sent:
    """A message of the bot's as it stands now. A file's caption is its `text`."""

    chat_id: int
    thread_id: int | None
    message_id: int
    text: str
    entities: list[dict]
    keyboard: list[list[dict]]
    time: float  # time.time() on arrival
    reply_to: int | None = None
    kind: str = "text"  # or "document", "photo"
    file_name: str | None = None
    content: bytes | None = field(default=None, repr=False)
    ack_lost: bool = False
    deleted: bool = False
    earlier_texts: list[str] = field(default_factory=list)

    @property
    def buttons(self):
        """Each button's callback data or URL, by its label."""
        return {
            button["text"]: button.get("callback_data") or button.get("url")
            for row in self.keyboard
            for button in row
        }

    def marked(self, entity_type):
        """The stretches of text that have this format."""
        encoded = self.text.encode("utf-16-le")
        return [
            encoded[2 * entity["offset"] :][: 2 * entity["length"]].decode("utf-16-le")
            for entity in self.entities
            if entity["type"] == entity_type
        ]


@dataclass(eq=False)
class Chat:
    wire: dict  # the Bot API's Chat object
    refusal: tuple[int, str] | None = None  # why the bot cannot write here
    moved_to: int | None = None
    topics: dict[int, str] = field(default_factory=dict)  # "open" or "closed"
    messages: dict[int, dict] = field(default_factory=dict)  # everyone's, as Message objects
    sent: list[Sent] = field(default_factory=list)
    read: int = 0  # how many of `sent` next_message has returned
    last_message_id: int = 0
    creator: int | None = None
    members: set[int] = field(default_factory=set)

    @property
    def id(self):
        return self.wire["id"]

    def member(self, user_id):
        user = {"id": user_id, "is_bot": False, "first_name": f"User {user_id}"}
        if user_id == self.creator:
            return {"user": user, "status": "creator", "is_anonymous": False}
        return {"user": user, "status": "member" if user_id in self.members else "left"}

    def admins(self):
        return [self.member(self.creator)] if self.creator else []

    def post(self, sender, date, thread_id=None, reply_to=None, **content):
        self.last_message_id += 1
        message = {"message_id": self.last_message_id, "from": sender, "chat": self.wire}
        message |= {"date": date} | {name: value for name, value in content.items() if value}
        if reply_to:
            message["reply_to_message"] = {**self.messages[reply_to]}
            message["reply_to_message"].pop("reply_to_message", None)
        if thread_id:
            message |= {"message_thread_id": thread_id, "is_topic_message": True}
        elif reply_to and self.wire["type"] == "supergroup" and not self.wire.get("is_forum"):
            # A chain of replies has a thread id too, which sendMessage does not take.
            message["message_thread_id"] = reply_to
        self.messages[self.last_message_id] = message
        return message
