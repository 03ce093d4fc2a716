"""The bot's tables."""

from datetime import datetime

from tortoise import fields

from wakeful.core.db.fields import CharField, Instant, Table, Text


class Arrival(Table):
    """An update from Telegram. Once it is handled only its key is kept, to know a repeat by."""

    id = fields.BigIntField(primary_key=True)
    key = CharField(max_length=64, unique=True)
    sender = fields.BigIntField()
    received_at: Instant[datetime] = Instant(db_index=True)
    waits_in = CharField(max_length=64, null=True, db_index=True)  # A session.
    body: Text[str | None] = Text(null=True)

    class Meta:
        table = "inbox"


class Invite(Table):
    digest = CharField(max_length=64, primary_key=True)
    makes_owner = fields.BooleanField()
    invitation = fields.BigIntField(null=True)  # The number of the /invite that it answers.
    expires_at: Instant[datetime] = Instant()

    class Meta:
        table = "invites"
