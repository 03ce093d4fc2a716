"""Who gets in: invitations, and the one line for a stranger or an anonymous sender."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from telegram import ChatMember, Message, User

from wakeful.bot.api import BotApi
from wakeful.bot.best_effort import BestEffortCalls
from wakeful.bot.inbound import messages
from wakeful.bot.inbound.arrivals import once
from wakeful.bot.invites import find_invite
from wakeful.bot.outbound.sender import Sender
from wakeful.bot.tables import Arrival, Invite
from wakeful.chat.members import admit
from wakeful.chat.personal_commands import welcome
from wakeful.core.context import Context
from wakeful.core.errors import UserError
from wakeful.core.text import shorten
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.jobs.authors import Authors
from wakeful.scheduler.outbox.service import Outbox

MOST_STRANGERS_AN_HOUR = 60
_STRANGER_KEY = "stranger:"
_BAD_LINK = "That link has been used or has expired. Ask for a new one."
_ANONYMOUS_ADMIN = (
    "I cannot tell who an anonymous admin is, so I cannot act on that. "
    'Turn off "Remain anonymous" in your admin rights, or write to me in private.'
)
_SENT_AS_CHANNEL = (
    "I cannot tell who writes as a channel, so I cannot act on that. "
    "Send it from your own account, or write to me in private."
)


def name_of(user: User) -> str:
    return shorten(user.full_name, 40)


@dataclass(frozen=True)
class Access:
    context: Context
    outbox: Outbox
    authors: Authors
    client: BotApi
    sender: Sender
    best_effort: BestEffortCalls
    make_owner: Callable[[int], Awaitable[None]]

    async def answer_stranger(self, message: Message, user: User, arrival: Arrival) -> None:
        """Nothing that a stranger says is stored."""
        context = self.context
        command = messages.command_in(message, message.text or "")
        code = command.words if command and command.name == "start" else ""
        if code and (invite := await find_invite(context, code)):
            await once(
                context.db,
                partial(context.db.insert_new, arrival),
                partial(self._admit, user, invite),
                partial(self.outbox.post, Chat(user.id).destination),
            )
        elif await self._may_answer(user.id):
            if code:
                line = _BAD_LINK
            elif context.people.owner.id == UNPAIRED_OWNER:
                line = "I have no owner yet. Open the link that Wakeful prints when it starts."
            else:
                line = "This bot is private. Ask its owner for an invite."
            line += f" Your id is {user.id}."
            self.best_effort.start(partial(self.sender.send_now, Chat(user.id), line))

    async def answer_anonymous(self, message: Message) -> None:
        """Say why a message that was sent in the name of a group or a channel is not acted on."""
        if await self._may_answer(message.chat.id):
            is_admin = message.sender_chat == message.chat
            line = _ANONYMOUS_ADMIN if is_admin else _SENT_AS_CHANNEL
            self.best_effort.start(partial(self._tell_known_group, messages.chat_of(message), line))

    async def _admit(self, user: User, invite: Invite) -> None:
        people, outbox = self.context.people, self.outbox
        which = {"makes_owner": True} if invite.makes_owner else {"digest": invite.digest}
        if not await Invite.filter(**which).delete():
            raise UserError(_BAD_LINK)
        if invite.makes_owner:
            await self.make_owner(user.id)
        await people.update(user.id, name=name_of(user), invited=False)
        if not invite.makes_owner:
            joined = await admit(self.context, user.id, invite.invitation)
            await outbox.tell(people.owner.id, *joined)
        if person := people.find(user.id):
            actor = Actor(person, Chat(user.id).session, from_chat=True)
            await outbox.tell(user.id, await welcome(self.context, actor))
            await self.authors.welcome_back(person)

    async def _tell_known_group(self, chat: Chat, line: str) -> None:
        """Anyone can add a bot to a group. It speaks only where its people are, or have used it."""
        was_used = await self.outbox.has_written_to(chat.destination)
        if was_used or await self._has_allowed_member(chat):
            await self.sender.send_now(chat, line)

    async def _has_allowed_member(self, group: Chat) -> bool:
        """Bots cannot list a group's members, so this asks for its admins, and for the owner."""
        people = self.context.people
        async with self.client.calling() as bot:
            admins = await bot.get_chat_administrators(group.id)
            if any(people.find(admin.user.id) for admin in admins):
                return True
            owner = await bot.get_chat_member(group.id, people.owner.id)
        return owner.status in (ChatMember.OWNER, ChatMember.ADMINISTRATOR, ChatMember.MEMBER)

    async def _may_answer(self, sender_id: int) -> bool:
        """Once an hour for a stranger or a group. Past a number of them, none is answered."""
        db, now = self.context.db, self.context.clock.now()
        key, hour_ago = f"{_STRANGER_KEY}{sender_id}", now - timedelta(hours=1)
        recent = await Arrival.filter(key__startswith=_STRANGER_KEY, received_at__gt=hour_ago)
        if len(recent) >= MOST_STRANGERS_AN_HOUR or any(one.key == key for one in recent):
            return False
        async with db.transaction():
            await Arrival.filter(key=key).delete()
            return await db.insert_new(Arrival(key=key, sender=sender_id, received_at=now))
