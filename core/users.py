"""Who is allowed, who the owner is, and each person's zone and rights."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from wakeful.core.db.database import Database
from wakeful.core.db.signals import Topic
from wakeful.core.permissions import ToolSettings
from wakeful.core.tables import Profile
from wakeful.core.time.moments import DailyWindow
from wakeful.core.validation import StrictModel

UNPAIRED_OWNER = 0
"""The owner's id until they have a Telegram account. What it made passes to that account."""


@dataclass(frozen=True)
class PeopleSettings:
    allowed_ids: tuple[int, ...]
    timezone: str | None
    tools: ToolSettings
    region: str | None = None


class Whereabouts(StrictModel):
    """The columns of a `Profile` that a trip changes. With no zone, that of the settings holds."""

    timezone: str | None = None
    home_timezone: str | None = None
    away_until: datetime | None = None


@dataclass(frozen=True)
class Person:
    id: int
    is_owner: bool
    name: str | None
    zone: ZoneInfo
    zone_is_known: bool
    home_zone: ZoneInfo
    """It differs from `zone` until `away_until`."""
    away_until: datetime | None
    region: str | None
    quiet_hours: DailyWindow | None
    tools: tuple[str, ...]

    def has_id(self, person_id: int | None) -> bool:
        """The owner also has the one from before they had a Telegram account."""
        return person_id == self.id or (self.is_owner and person_id == UNPAIRED_OWNER)


class People:
    """Answers from memory. `refresh` reads what another process changed."""

    def __init__(self, database: Database, settings: Callable[[], PeopleSettings]) -> None:
        self._database = database
        self._settings = settings
        self._profiles: dict[int, Profile] = {}

    async def refresh(self) -> None:
        self._profiles = {profile.id: profile for profile in await Profile.all().order_by("id")}

    @property
    def owner(self) -> Person:
        return self._describe(self._owner_id)

    @property
    def allowed_ids(self) -> list[int]:
        """Everyone who may use the bot, the owner first. Without an owner, nobody may."""
        listed = self._settings().allowed_ids
        invited = (profile.id for profile in self._profiles.values() if profile.invited)
        return list(dict.fromkeys([*listed, *invited])) if listed else []

    def everyone(
        self, chosen_at: datetime | None = None, author: Person | None = None
    ) -> list[int]:
        """Whom "all" means, for one who chose it at that time, or who never did."""
        profiles = self._profiles.values()
        left_out = {
            one.id
            for one in profiles
            if one.left_out_at and not (chosen_at and chosen_at > one.left_out_at)
        }
        left_out -= {self._owner_id, (author or self.owner).id}
        return [one for one in self.allowed_ids if one not in left_out]

    async def admitted_by(self, invitation: int) -> Person | None:
        profile = await Profile.filter(invitation=invitation).first()
        return self.find(profile.id) if profile else None

    @property
    def commands_need_approval(self) -> bool:
        return self._settings().tools.shell == "ask"

    def find(self, person_id: int) -> Person | None:
        """The person, if they are allowed."""
        if person_id == UNPAIRED_OWNER:
            return self.owner
        listed = self._settings().allowed_ids
        profile = self._profiles.get(person_id)
        if person_id in listed or (listed and profile and profile.invited):
            return self._describe(person_id)
        return None

    def name_of(self, person_id: int | None) -> str:
        """For saying whose words something is. They may have been removed since."""
        profile = self._profiles.get(person_id) if person_id else None
        if profile and profile.name:
            return f"{profile.name} (user {person_id})"
        return f"user {person_id}" if person_id else "someone else"

    def whereabouts(self, person_id: int) -> Whereabouts:
        profile = self._profiles.get(person_id)
        return (
            Whereabouts.model_validate(profile, from_attributes=True) if profile else Whereabouts()
        )

    def own_region(self, person_id: int) -> str | None:
        """The one that they chose, as opposed to that of the settings."""
        profile = self._profiles.get(person_id)
        return profile.region if profile else None

    def travellers(self) -> list[Person]:
        away = (profile.id for profile in self._profiles.values() if profile.away_until)
        return [
            person for person_id in away if (person := self.find(person_id)) and person.away_until
        ]

    async def update(self, person_id: int, **facts: str | int | datetime | None) -> None:
        """Set columns of a person's `Profile`. For a zone, call `Bulk.set_zone` instead."""
        async with self._database.transaction(Topic.PEOPLE):
            await self._database.insert([Profile(id=person_id)])
            await Profile.filter(id=person_id).update(**facts)
            # The rest of the transaction has to see the change, so it cannot wait for the commit.
            before = self._profiles
            self._database.on_rollback(lambda: setattr(self, "_profiles", before))
            await self.refresh()

    @property
    def _owner_id(self) -> int:
        return next(iter(self._settings().allowed_ids), UNPAIRED_OWNER)

    def _describe(self, person_id: int) -> Person:
        settings = self._settings()
        is_owner = person_id == self._owner_id
        profile = self._profiles.get(person_id)
        unpaired = self._profiles.get(UNPAIRED_OWNER) if is_owner else None
        chosen = unpaired and (unpaired.home_timezone if unpaired.away_until else unpaired.timezone)
        usual = chosen or settings.timezone
        zone = (profile and profile.timezone) or usual
        away_until = profile.away_until if profile else None
        home = (profile and profile.home_timezone) or usual if away_until else zone
        quiet_hours = profile.quiet_hours if profile else None
        return Person(
            id=person_id,
            is_owner=is_owner,
            name=profile.name if profile else None,
            zone=ZoneInfo(zone or "UTC"),
            zone_is_known=bool(zone),
            home_zone=ZoneInfo(home or "UTC"),
            away_until=away_until,
            region=(profile and profile.region)
            or (unpaired and unpaired.region)
            or settings.region,
            quiet_hours=DailyWindow.parse(quiet_hours) if quiet_hours else None,
            tools=settings.tools.grant(is_owner=is_owner),
        )
