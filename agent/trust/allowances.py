"""The hosts and outside tools that a person has allowed for good, by a button."""

from wakeful.agent.tables import Allowance
from wakeful.core.db.database import Database
from wakeful.core.errors import NotFoundError
from wakeful.core.text import shorten
from wakeful.core.users import UNPAIRED_OWNER, Person
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.views.text import Notice

_LISTED = 40


async def is_allowed(person: Person, subject: str) -> bool:
    return await Allowance.exists(person_id__in=_ids_of(person), subject=subject)


async def list_allowances(person: Person) -> Notice:
    """The latest, each with a button that takes it back."""
    latest = await Allowance.filter(person_id__in=_ids_of(person)).order_by("-id").limit(_LISTED)
    if not latest:
        return Notice("You have not allowed any host or tool for good.")
    lines = ["Your chats and jobs may use these even after reading outside text:"]
    return Notice(
        "\n".join([*lines, *(f"• {shorten(one.subject, 80)}" for one in latest)]),
        [button(f"Forget {shorten(one.subject, 40)}", Verb.FORGET, one.id) for one in latest],
    )


async def allow(db: Database, person: Person, subject: str) -> None:
    async with db.transaction():
        await db.insert([Allowance(person_id=person.id, subject=subject)])


async def forget(db: Database, person: Person, allowance_id: int) -> None:
    async with db.transaction():
        if not await Allowance.filter(id=allowance_id, person_id__in=_ids_of(person)).delete():
            raise NotFoundError("That is not allowed any more.")


def _ids_of(person: Person) -> list[int]:
    return [person.id, UNPAIRED_OWNER] if person.is_owner else [person.id]
