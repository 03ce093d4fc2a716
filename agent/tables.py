"""The agent's tables."""

from datetime import datetime
from enum import StrEnum
from functools import cached_property

from tortoise import fields

from wakeful.agent.details import Details
from wakeful.core.db.fields import CharField, Instant, Table, Text


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    NOTE = "note"
    """What a job sent here. The model sees it as part of the conversation."""
    CORRECTION = "correction"
    """The code asks the model to think again. People do not see it."""
    COMMAND = "command"
    """What a person typed for the code, such as /jobs. The model does not see it."""
    NOTICE = "notice"
    """The code tells the person something, such as a receipt. The model does not see it."""


class Session(Table):
    """Its id says what it is: `chat:ID[:TOPIC]`, `web:NAME`, `cli`, `job:ID` or `run:ID`."""

    id = CharField(max_length=200, primary_key=True)
    kind = CharField(max_length=16)  # The id's first word.
    title: Text[str] = Text()
    updated_at: Instant[datetime] = Instant()
    unread = fields.BooleanField(default=False)
    private_to = fields.BigIntField(null=True)  # Whose private context it was written with.
    context_from = fields.BigIntField(default=0)  # Earlier entries are not shown to the model.
    summary: Text[str] = Text(default="")  # What stands in for them.

    class Meta:
        table = "sessions"
        indexes = (
            ("updated_at", "id"),
            ("kind", "updated_at", "id"),
            ("unread", "updated_at", "id"),
        )


class Entry(Table):
    id = fields.BigIntField(primary_key=True)
    session = CharField(max_length=200)
    run_id = fields.BigIntField(null=True, db_index=True)
    role = CharField(max_length=16)
    text: Text[str] = Text()
    details_json: Text[str] = Text(default="{}")
    created_at: Instant[datetime] = Instant(db_index=True)
    # For Recall. Their full-text index, which Tortoise cannot describe, is made by a migration.
    terms: Text[str | None] = Text(null=True)

    class Meta:
        table = "entries"
        indexes = (("session", "id"), ("session", "role", "id"))

    @cached_property
    def details(self) -> Details:
        return Details.from_json(self.details_json)


class Approval(Table):
    id = fields.BigIntField(primary_key=True)
    run_id = fields.BigIntField()
    call = CharField(max_length=300)
    person_id = fields.BigIntField()
    question: Text[str] = Text()
    subject: Text[str | None] = Text(null=True)  # What "Always allow" would allow.
    allowed = fields.BooleanField(null=True)
    asked_at: Instant[datetime] = Instant()

    class Meta:
        table = "approvals"
        unique_together = (("run_id", "call"),)


class Charge(Table):
    """What model calls cost in a quarter of an hour. Every zone's day is made of whole ones."""

    id = fields.BigIntField(primary_key=True)
    at: Instant[datetime] = Instant()
    person_id = fields.BigIntField()
    purpose = CharField(max_length=16)
    tokens = fields.BigIntField()
    cost_usd = fields.FloatField()

    class Meta:
        table = "charges"
        unique_together = (("at", "person_id", "purpose"),)


class Spend(Table):
    """As the first release kept it. Opening the database turns these into charges."""

    id = fields.BigIntField(primary_key=True)
    day = CharField(max_length=10)  # In the owner's zone.
    person_id = fields.BigIntField()
    purpose = CharField(max_length=16)
    tokens = fields.BigIntField()
    cost_usd = fields.FloatField()

    class Meta:
        table = "spend"
        unique_together = (("day", "person_id", "purpose"),)


class Allowance(Table):
    """A host or a tool that a person's runs may use even after reading outside text."""

    id = fields.BigIntField(primary_key=True)
    person_id = fields.BigIntField()
    subject = CharField(max_length=300)

    class Meta:
        table = "allowances"
        unique_together = (("person_id", "subject"),)


class DictatedFile(Table):
    """A workspace file that was written after reading outside text."""

    digest = CharField(max_length=64, primary_key=True)  # Of its path.

    class Meta:
        table = "dictated_files"


class Monitor(Table):
    """A wish to hear of a background task's new lines."""

    id = fields.BigIntField(primary_key=True, generated=False)  # The task's run.
    pattern: Text[str] = Text()

    class Meta:
        table = "monitors"
