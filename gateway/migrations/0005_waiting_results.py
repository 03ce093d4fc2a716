"""Lets a job's waiting results be merged, passed and cancelled together."""

from tortoise import fields, migrations
from tortoise.indexes import Index
from tortoise.migrations import operations as ops

from wakeful.core.db.fields import Instant

# An answer, and whatever else continues a conversation, is no job's result.
JOBS_OF_UNSENT = """
    UPDATE deliveries SET job_id = (
        SELECT job_id FROM runs WHERE id = run_id AND cause NOT IN ('chat', 'wake', 'task'))
    WHERE status IN ('pending', 'failed')"""


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0004_charges")]

    operations = [
        ops.AddField("Delivery", "job_id", fields.BigIntField(null=True)),
        ops.AddField("Delivery", "missed", fields.BigIntField(null=True)),
        ops.AddField("Delivery", "missed_since", Instant(null=True, generated=False, unique=False)),
        ops.AddIndex("Delivery", Index(fields=["job_id", "status", "lane", "release_at", "id"])),
        ops.RunSQL(JOBS_OF_UNSENT),
    ]
