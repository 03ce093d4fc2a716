"""The people who may use Wakeful: who is let in, what is shared with them, and their regions."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from wakeful.core.context import Context
from wakeful.core.errors import NotAllowedError, NotFoundError, UserError
from wakeful.core.tables import Marker
from wakeful.core.time.zones import country_of
from wakeful.core.users import UNPAIRED_OWNER, People, Person
from wakeful.scheduler.outbox.buttons import Button, Verb, button
from wakeful.scheduler.views.text import Notice

INVITATION_KEY = "invitation:"
"""Marks a delivery that gets a link as it is sent, so that the outbox never holds one."""
SHARED_RESULTS = "what BOOTSTRAP.md, BOOT.md, HEARTBEAT.md and your earlier jobs for all send"
_MOST_LISTED = 40


def describe_person(person: Person) -> str:
    return f"{person.name} ({person.id})" if person.name else f"User {person.id}"


def invitation(number: int) -> Notice:
    """The bot adds the link."""
    return Notice(
        f"Should the newcomer get {SHARED_RESULTS}? Unless you say so, they do not. SOUL.md and "
        "the shared MEMORY.md are part of everyone's chats.\n\n"
        "Pass this link on. It lets one person in, within 24 hours:",
        [
            button("Yes, share them", Verb.SHARE_WITH_INVITED, number, 1),
            button("No", Verb.SHARE_WITH_INVITED, number, 0),
        ],
    )


async def admit(context: Context, person_id: int, number: int | None) -> Notice:
    """Let someone in by the invitation with this number, and give what the owner is told."""
    is_shared = bool(await Marker.filter(name=f"{INVITATION_KEY}{number}").delete())
    left_out_at = None if is_shared else context.clock.now()
    await context.people.update(person_id, invited=True, invitation=number, left_out_at=left_out_at)
    person = context.people.find(person_id)
    assert person, "whoever is invited is allowed"
    joined = f"{describe_person(person)} has joined. {_describe_sharing(is_shared=is_shared)}"
    return Notice(f"{joined} /users lists everyone.", [_switch(person, is_shared=is_shared)])


def _describe_sharing(*, is_shared: bool) -> str:
    return f"They {'get' if is_shared else 'do not get'} {SHARED_RESULTS}."


def _switch(person: Person, *, is_shared: bool) -> Button:
    label = f"{'Stop sharing' if is_shared else 'Share'} with {person.name or person.id}"
    return button(label, Verb.SHARE, person.id, int(not is_shared))


@dataclass(frozen=True)
class Members:
    """Lists and removes people, and sets what is shared with them."""

    context: Context
    listed_ids: Callable[[], Collection[int]]

    @property
    def people(self) -> People:
        return self.context.people

    def listing(self) -> Notice:
        everyone = list(filter(None, map(self.people.find, self.people.allowed_ids)))
        if not everyone:
            return Notice("There is only you. Others join through Telegram, once it is set up.")
        lines, buttons, sharing = [], [], set(self.people.everyone())
        if len(everyone) > _MOST_LISTED:
            lines.append(f"The last {_MOST_LISTED} of {len(everyone):,} people:")
        for person in everyone[-_MOST_LISTED:]:
            if person.id in self.listed_ids():
                standing = "owner" if person.is_owner else "in agent.toml"
            else:
                is_shared = person.id in sharing
                standing = "invited" if is_shared else "invited; gets no heartbeat or boot results"
                label = f"Remove {person.name or person.id}"
                buttons.append(button(label, Verb.REMOVE_PERSON, person.id))
                buttons.append(_switch(person, is_shared=is_shared))
            lines.append(f"• {describe_person(person)}: {standing}")
        return Notice("\n".join([*lines, "/invite adds someone."]), buttons)

    async def share_with_invited(self, number: int, asker: Person, *, is_shared: bool) -> str:
        """The link may have been used by now, or not yet."""
        if newcomer := await self.people.admitted_by(number):
            return await self.share(newcomer.id, asker, is_shared=is_shared)
        _require_owner(asker)
        await Marker.filter(name=f"{INVITATION_KEY}{number}").delete()
        if is_shared:
            await self.context.db.insert([Marker(name=f"{INVITATION_KEY}{number}")])
        return _describe_sharing(is_shared=is_shared)

    async def share(self, person_id: int, asker: Person, *, is_shared: bool) -> str:
        _require_owner(asker)
        if (person := self.people.find(person_id)) is None:
            raise NotFoundError("They have been removed.")
        if is_shared != (person.id in self.people.everyone()):
            left_out_at = None if is_shared else self.context.clock.now()
            await self.people.update(person.id, left_out_at=left_out_at)
        return f"{describe_person(person)}: {_describe_sharing(is_shared=is_shared)}"

    async def remove(self, person_id: int, asker: Person) -> str:
        _require_owner(asker)
        if person_id in self.listed_ids():
            raise UserError("They are in allowed_user_ids. Remove them in agent.toml.")
        person = self.people.find(person_id)
        if person is None or person_id == UNPAIRED_OWNER:
            raise NotFoundError("They have been removed already.")
        await self.people.update(person_id, invited=False)
        return f"Removed {describe_person(person)}."


async def set_region(context: Context, person: Person, code: str | None) -> str:
    """Says what holds from now on."""
    await context.people.update(person.id, region=code)
    return describe_region(context.people.find(person.id) or person)


def describe_region(person: Person) -> str:
    if region := person.region or country_of(person.home_zone):
        return f"Your public holidays are those of {region}."
    return "I don't know whose public holidays you keep."


def _require_owner(asker: Person) -> None:
    if not asker.is_owner:
        raise NotAllowedError("Only the owner decides who is let in, and what they get.")
