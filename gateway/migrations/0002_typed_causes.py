"""Stores why a job is paused, and why a delivery failed, as codes beside the sentences.

The sentences below are those that format 1 stored, and must not follow later wordings.
"""

from tortoise import fields, migrations
from tortoise.migrations import operations as ops

PAUSE_KINDS = """
    UPDATE jobs SET pause_kind = CASE
        WHEN paused_reason IS NULL THEN 'manual'
        WHEN paused_reason = 'Its commands wait for approval.' THEN 'awaits_approval'
        WHEN paused_reason = 'Its file says `enabled: false`.' THEN 'file_disabled'
        WHEN paused_reason LIKE 'Its workspace %' OR paused_reason LIKE 'Its folder %' THEN 'out_of_reach'
        WHEN paused_reason LIKE 'Its author, user %' THEN 'author_removed'
        ELSE 'failing' END
    WHERE NOT enabled"""

ERROR_CODES = """
    UPDATE deliveries SET error_code = CASE
        WHEN status <> 'failed' THEN 'unavailable'
        WHEN error LIKE 'The person has not started the bot.%' OR error LIKE 'Telegram does not know this chat.%' THEN 'not_started'
        ELSE 'refused' END
    WHERE error IS NOT NULL"""


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0001_initial")]

    operations = [
        ops.AddField("Job", "pause_kind", fields.CharField(max_length=24, null=True)),
        ops.AddField("Delivery", "error_code", fields.CharField(max_length=24, null=True)),
        ops.RunSQL(PAUSE_KINDS),
        ops.RunSQL(ERROR_CODES),
    ]
