"""The tables of people and of small facts."""

from datetime import datetime

from tortoise import fields

from wakeful.core.db.fields import CharField, Instant, Table, Text


class Profile(Table):
    """What is known about a person beyond the settings file."""

    id = fields.BigIntField(primary_key=True, generated=False)
    name: Text[str | None] = Text(null=True)
    timezone: Text[str | None] = Text(null=True)
    home_timezone: Text[str | None] = Text(null=True)  # What `timezone` is again after a trip.
    away_until: Instant[datetime | None] = Instant(null=True)
    region: Text[str | None] = Text(null=True)  # Whose public holidays they keep.
    quiet_hours: Text[str | None] = Text(null=True)
    invited = fields.BooleanField(default=False)
    invitation = fields.BigIntField(null=True)  # The number of the one that let them in.
    # If set, they get no lifecycle results, and nothing of jobs addressed to all before then.
    left_out_at: Instant[datetime | None] = Instant(null=True)

    class Meta:
        table = "profiles"


class Marker(Table):
    """One small fact that has to outlast a restart, such as "BOOTSTRAP has run"."""

    name = CharField(max_length=200, primary_key=True)
    value: Text[str] = Text(default="")

    class Meta:
        table = "markers"
