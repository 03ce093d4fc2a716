"""/users: the list of the people who may use Wakeful, with a button that removes each."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from wakeful.core.context import Context
from wakeful.core.errors import NotAllowedError, NotFoundError, UserError
from wakeful.core.time.zones import country_of
from wakeful.core.users import UNPAIRED_OWNER, People, Person
from wakeful.scheduler.outbox.buttons import Button
from wakeful.scheduler.views.text import Notice

INVITATION_KEY = "invitation:"
"""Marks a delivery that gets a link as it is sent, so that the outbox never holds one."""
_MOST_LISTED = 50


def describe_person(person: Person) -> str:
    return f"{person.name} ({person.id})" if person.name else f"User {person.id}"


@dataclass(frozen=True)
class Members:
    """Its buttons are `remove:PERSON`."""

    people: People
    listed_ids: Callable[[], Collection[int]]

    def listing(self) -> Notice:
        everyone = list(filter(None, map(self.people.find, self.people.allowed_ids)))
        if not everyone:
            return Notice("There is only you. Others join through Telegram, once it is set up.")
        lines, buttons = [], []
        if len(everyone) > _MOST_LISTED:
            lines.append(f"The last {_MOST_LISTED} of {len(everyone):,} people:")
        for person in everyone[-_MOST_LISTED:]:
            if person.id in self.listed_ids():
                standing = "owner" if person.is_owner else "in agent.toml"
            else:
                standing = "invited"
                buttons.append(Button(f"Remove {person.name or person.id}", f"remove:{person.id}"))
            lines.append(f"• {describe_person(person)}: {standing}")
        return Notice("\n".join([*lines, "/invite adds someone."]), buttons)

    async def remove(self, person_id: int, asker: Person) -> str:
        if not asker.is_owner:
            raise NotAllowedError("Only the owner can remove people.")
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
