"""A fake Telegram for the real client to call, and the people who chat on it.

    async with FakeTelegram() as telegram:      # api_url = telegram.url, token = telegram.token
        telegram.say(1001, "/remind in 20 min call Sam")
        receipt = await telegram.next_message(1001)
        query = telegram.press(1001, receipt, "Undo")
        toast = await telegram.answer_to(query)

It does not model `parse_mode`, a group's privacy mode (the bot hears everything), the trimming of
a message's outer white space, or the expiry of updates and button presses.
"""

import re

from telegram import Bot
from telegram.constants import ChatID

from tests.support.bot_api.faults import DROP, HANG, LOSE_ANSWER, Status, random_faults
from tests.support.bot_api.records import Call, Chat, Sent
from tests.support.bot_api.rules import MAX_TEXT, utf16_length
from tests.support.bot_api.server import BotApi

__all__ = ["DROP", "HANG", "LOSE_ANSWER", "Call", "FakeTelegram", "Sent", "Status", "random_faults"]

_DETECTED = re.compile(
    r"(?<![\w/])(?:(?P<bot_command>/\w{1,64}(?:@\w+)?)(?![\w/])|(?P<mention>@\w{4,32}))", re.ASCII
)
_GROUP_ANONYMOUS_BOT = {"id": ChatID.ANONYMOUS_ADMIN, "is_bot": True, "first_name": "Group"}
_CHANNEL_BOT = {"id": ChatID.FAKE_CHANNEL, "is_bot": True, "first_name": "Channel"}
_SERVICE_NOTIFICATIONS = {"id": ChatID.SERVICE_CHAT, "is_bot": False, "first_name": "Telegram"}


class FakeTelegram(BotApi):
    """`users` have started the bot already; anyone else starts it with their first message."""

    def __init__(self, *, users=(1001, 1002), clock=None, flood_limits=False):
        super().__init__(clock, flood_limits)
        self._people = {}
        for user_id in users:
            self.add_user(user_id)

    def client(self, token=None, **options):
        """A real client that points here. Use it in `async with`."""
        urls = {"base_url": f"{self.url}/bot", "base_file_url": f"{self.url}/file/bot"}
        return Bot(token or self.token, **urls, **options)

    # What the bot did

    def sent_to(self, chat_id):
        return list(self.chats[chat_id].sent) if chat_id in self.chats else []

    def texts(self, chat_id):
        return [sent.text for sent in self.sent_to(chat_id)]

    def calls_to(self, method):
        return [call for call in self.calls if call.method == method]

    async def next_message(self, chat_id, timeout=10):
        """The oldest message to this chat that this method has not returned yet."""

        def take():
            chat = self.chats.get(chat_id)
            if chat and chat.read < len(chat.sent):
                chat.read += 1
                return chat.sent[chat.read - 1]
            return None

        return await self.wait_for(take, timeout, key=chat_id)

    async def answer_to(self, query_id, timeout=10):
        """The text, perhaps empty, with which the bot answered a button press."""
        answer = await self.wait_for(lambda: self.callback_answers[query_id], timeout)
        return answer["text"]

    async def all_confirmed(self, timeout=10):
        """Wait until the bot has confirmed every update so far."""
        await self.wait_for(lambda: not self.updates.pending, timeout)

    # Chats

    def add_user(self, user_id, name=None, *, started=True, **fields):
        name = name or f"User {user_id}"
        self._people[user_id] = {"id": user_id, "is_bot": False, "first_name": name, **fields}
        chat = self.chats.setdefault(user_id, Chat({}))
        chat.wire = {"id": user_id, "type": "private", "first_name": name}
        if not started:
            chat.refusal = (403, "Forbidden: bot can't initiate conversation with a user")

    def add_group(
        self,
        chat_id=-1009876543210,
        *,
        topics=(),
        kind="supergroup",
        title="Family",
        creator=1001,
        members=(),
    ):
        """Make a group with the bot in it, a forum if it has topics, and return its id."""
        wire = {"id": chat_id, "type": kind, "title": title}
        if topics:
            wire["is_forum"] = True
        self.chats[chat_id] = Chat(
            wire, topics=dict.fromkeys(topics, "open"), creator=creator, members=set(members)
        )
        return chat_id

    def delete_topic(self, chat_id, thread_id):
        del self.chats[chat_id].topics[thread_id]

    def close_topic(self, chat_id, thread_id):
        self.chats[chat_id].topics[thread_id] = "closed"

    def migrate(self, chat_id, new_chat_id, *, by=1001):
        """Upgrade a group to a supergroup."""
        self.add_group(new_chat_id, title=self.chats[chat_id].wire["title"])
        self._post(by, chat_id=chat_id, migrate_to_chat_id=new_chat_id)
        self._post(by, chat_id=new_chat_id, migrate_from_chat_id=chat_id)
        self.chats[chat_id].moved_to = new_chat_id

    def block(self, user_id):
        self._set_membership(user_id, user_id, "Forbidden: bot was blocked by the user")

    def unblock(self, user_id):
        self._set_membership(user_id, user_id, None)

    def kick(self, chat_id, *, by=1001):
        kind = self.chats[chat_id].wire["type"]
        self._set_membership(by, chat_id, f"Forbidden: bot was kicked from the {kind} chat")

    def deactivate(self, user_id):
        self.chats[user_id].refusal = (403, "Forbidden: user is deactivated")

    def _set_membership(self, user_id, chat_id, refusal):
        change = {"from": self._person(user_id), "date": self._now()}
        chat = self.chats[chat_id]
        chat.refusal = refusal and (403, refusal)
        member = {"user": self.me, "status": "member"}
        kicked = {"user": self.me, "status": "kicked", "until_date": 0}
        old, new = (member, kicked) if refusal else (kicked, member)
        change |= {"chat": chat.wire, "old_chat_member": old, "new_chat_member": new}
        self.updates.add("my_chat_member", change)

    # What people do. Each returns the Message object. `where` is any of: chat_id (default: the
    # private chat), thread_id, reply_to (a Sent or a Message object) and date (a datetime).

    def say(self, user_id, text, *, mention=False, **where):
        text = f"@{self.username} {text}" if mention else text
        assert 0 < utf16_length(text) <= MAX_TEXT, "An app sends a longer text in parts."
        return self._post(user_id, text=text, entities=_detect_entities(text), **where)

    def edit(self, message, text):
        edited = message | {"text": text, "entities": _detect_entities(text)}
        edited["edit_date"] = self._now()
        self.chats[message["chat"]["id"]].messages[message["message_id"]] = edited
        self.updates.add("edited_message", edited)
        return edited

    def react(self, message):
        """Telegram may report a reaction as an edit in which only `edit_date` differs."""
        current = self.chats[message["chat"]["id"]].messages[message["message_id"]]
        self.updates.add("edited_message", current | {"edit_date": self._now()})

    def send(self, user_id, **content):
        """A message with these fields of the Bot API's Message, such as `location`."""
        return self._post(user_id, **content)

    def send_rich(self, user_id, *blocks, **where):
        """A rich message has RichBlock objects, and neither `text` nor `entities`."""
        return self._post(user_id, rich_message={"blocks": list(blocks)}, **where)

    def say_anonymously(self, chat_id, text, *, as_channel=False, **where):
        """`from` is then a stand-in that is the same in every group, and `sender_chat` is set."""
        channel = {"id": -1001111111111, "type": "channel", "title": "News"}
        where["sender_chat"] = channel if as_channel else self.chats[chat_id].wire
        stand_in = _CHANNEL_BOT if as_channel else _GROUP_ANONYMOUS_BOT
        if where.get("is_automatic_forward"):
            stand_in = _SERVICE_NOTIFICATIONS
        self._people[stand_in["id"]] = stand_in
        return self.say(stand_in["id"], text, chat_id=chat_id, **where)

    def photo(self, content=b"\xff\xd8\xff photo"):
        """The sizes that Telegram makes of it."""
        return [
            self._store_file(b"\xff\xd8\xff thumbnail") | {"width": 90, "height": 60},
            self._store_file(content) | {"width": 1280, "height": 853},
        ]

    def send_photo(self, user_id, content=b"\xff\xd8\xff photo", *, caption="", **where):
        return self._post_media(user_id, caption, photo=self.photo(content), **where)

    def send_album(self, user_id, contents, *, caption="", **where):
        where["media_group_id"] = f"album-{len(self._files)}"
        return [
            self.send_photo(user_id, content, caption="" if index else caption, **where)
            for index, content in enumerate(contents)
        ]

    def send_document(self, user_id, name, content, *, mime_type="text/plain", caption="", **where):
        document = self._store_file(content) | {"file_name": name, "mime_type": mime_type}
        return self._post_media(user_id, caption, document=document, **where)

    def send_voice(self, user_id, content=b"OggS voice", *, seconds=3, **where):
        voice = self._store_file(content) | {"duration": seconds, "mime_type": "audio/ogg"}
        return self._post(user_id, voice=voice, **where)

    def send_sticker(self, user_id, emoji="👍", **where):
        sticker = self._store_file(b"RIFF sticker") | {"type": "regular", "emoji": emoji}
        sticker |= {"width": 512, "height": 512, "is_animated": False, "is_video": False}
        return self._post(user_id, sticker=sticker, **where)

    def press(self, user_id, sent, label=None, *, data=None):
        """Press a button by its label, and return the query's id.

        `data` stands for a button that the person's screen still shows, or a forged one.
        """
        if data is None:
            assert label in sent.buttons, f"No button {label!r} among {list(sent.buttons)}."
            data = sent.buttons[label]
        chat = self.chats[sent.chat_id]
        gone = {"chat": chat.wire, "message_id": sent.message_id, "date": 0}
        query_id = str(9_000_000_000 + len(self.callback_answers))
        self.callback_answers[query_id] = None
        query = {"id": query_id, "from": self._person(user_id), "chat_instance": str(chat.id)}
        query |= {"message": chat.messages.get(sent.message_id, gone), "data": data}
        self.updates.add("callback_query", query)
        return query_id

    def _person(self, user_id):
        if user_id not in self._people:
            self.add_user(user_id)
        return self._people[user_id]

    def _post_media(self, user_id, caption, **rest):
        entities = _detect_entities(caption)
        return self._post(user_id, caption=caption, caption_entities=entities, **rest)

    def _post(self, user_id, *, chat_id=None, thread_id=None, reply_to=None, date=None, **content):
        sender, chat = self._person(user_id), self.chats[chat_id or user_id]
        if chat.id == user_id:
            chat.refusal = None
        if reply_to:
            reply_to = reply_to.message_id if isinstance(reply_to, Sent) else reply_to["message_id"]
            replied = chat.messages[reply_to]
            if replied.get("is_topic_message"):
                thread_id = replied["message_thread_id"]
        assert not thread_id or thread_id in chat.topics, f"There is no topic {thread_id}."
        date = int(date.timestamp()) if date else self._now()
        message = chat.post(sender, date, thread_id, reply_to, **content)
        if thread_id and not reply_to:
            # In a topic, a message that answers nobody comes as a reply to the topic's opening.
            opening = {"message_id": thread_id, "date": date, "chat": chat.wire, "from": sender}
            opening["forum_topic_created"] = {"name": f"Topic {thread_id}", "icon_color": 7322096}
            message["reply_to_message"] = opening
        self.updates.add("message", message)
        return message


def _detect_entities(text):
    return [
        {
            "type": match.lastgroup,
            "offset": utf16_length(text[: match.start()]),
            "length": len(match[0]),
        }
        for match in _DETECTED.finditer(text)
    ]
