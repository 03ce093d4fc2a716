from tortoise import fields, migrations
from tortoise.indexes import Index
from tortoise.migrations import operations as ops

from wakeful.core.db.fields import Instant, Text


class Migration(migrations.Migration):
    initial = True

    operations = [
        ops.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("run_id", fields.BigIntField()),
                ("call", fields.CharField(max_length=300)),
                ("person_id", fields.BigIntField()),
                ("question", Text(generated=False, null=False, unique=False)),
                ("allowed", fields.BooleanField(null=True)),
                ("asked_at", Instant(generated=False, null=False, unique=False)),
            ],
            options={
                "table": "approvals",
                "app": "wakeful",
                "unique_together": (("run_id", "call"),),
                "pk_attr": "id",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Arrival",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("key", fields.CharField(unique=True, max_length=64)),
                ("sender", fields.BigIntField()),
                ("received_at", Instant(db_index=True, generated=False, null=False, unique=False)),
                ("waits_in", fields.CharField(null=True, db_index=True, max_length=64)),
                ("body", Text(null=True, generated=False, unique=False)),
            ],
            options={
                "table": "inbox",
                "app": "wakeful",
                "pk_attr": "id",
                "table_description": "An update from Telegram. Once it is handled only its key is kept, to know a repeat by.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("key", fields.CharField(null=True, unique=True, max_length=300)),
                ("run_id", fields.BigIntField(null=True, db_index=True)),
                ("follows_job", fields.BigIntField(null=True, db_index=True)),
                ("is_repeat", fields.BooleanField(default=False)),
                ("destination", Text(generated=False, null=False, unique=False)),
                ("lane", fields.CharField(max_length=2100)),
                ("title", Text(null=True, generated=False, unique=False)),
                ("text", Text(generated=False, null=False, unique=False)),
                ("markdown", fields.BooleanField(default=False)),
                ("buttons_json", Text(default="[]", generated=False, null=False, unique=False)),
                ("file", Text(null=True, generated=False, unique=False)),
                ("due_at", Instant(null=True, generated=False, unique=False)),
                ("late_after", Instant(null=True, generated=False, unique=False)),
                ("nag_secs", fields.FloatField(null=True)),
                ("nags_left", fields.IntField(default=0)),
                ("done_at", Instant(null=True, generated=False, unique=False)),
                ("status", fields.CharField(default="pending", max_length=16)),
                ("release_at", Instant(generated=False, null=False, unique=False)),
                ("retry_at", Instant(null=True, db_index=True, generated=False, unique=False)),
                ("attempts", fields.IntField(default=0)),
                ("parts_sent", fields.IntField(default=0)),
                ("error", Text(null=True, generated=False, unique=False)),
                ("settled_at", Instant(null=True, db_index=True, generated=False, unique=False)),
            ],
            options={
                "table": "deliveries",
                "app": "wakeful",
                "indexes": [
                    Index(fields=["status", "release_at", "id"]),
                    Index(fields=["status", "lane", "release_at", "id"]),
                ],
                "pk_attr": "id",
            },
            bases=["_PlainAttributes", "Model"],
        ),
        ops.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("session", fields.CharField(max_length=200)),
                ("run_id", fields.BigIntField(null=True, db_index=True)),
                ("role", fields.CharField(max_length=16)),
                ("text", Text(generated=False, null=False, unique=False)),
                ("details_json", Text(default="{}", generated=False, null=False, unique=False)),
                ("created_at", Instant(db_index=True, generated=False, null=False, unique=False)),
            ],
            options={
                "table": "entries",
                "app": "wakeful",
                "indexes": [
                    Index(fields=["session", "id"]),
                    Index(fields=["session", "role", "id"]),
                ],
                "pk_attr": "id",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("event_id", fields.CharField(unique=True, max_length=300)),
                ("event_type", fields.CharField(max_length=200)),
                ("source", fields.CharField(max_length=200)),
                ("timestamp", Instant(generated=False, null=False, unique=False)),
                ("payload_json", Text(generated=False, null=False, unique=False)),
                ("received_at", Instant(db_index=True, generated=False, null=False, unique=False)),
                ("followers", fields.IntField(default=0)),
            ],
            options={
                "table": "events",
                "app": "wakeful",
                "indexes": [Index(fields=["event_type", "id"])],
                "pk_attr": "id",
            },
            bases=["_PlainAttributes", "Model"],
        ),
        ops.CreateModel(
            name="HeldEvent",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("job_id", fields.BigIntField()),
                ("event_json", Text(generated=False, null=False, unique=False)),
                ("depth", fields.IntField(default=0)),
                ("chain_json", Text(null=True, generated=False, unique=False)),
                ("held_at", Instant(generated=False, null=False, unique=False)),
            ],
            options={
                "table": "held_events",
                "app": "wakeful",
                "indexes": [Index(fields=["job_id", "id"])],
                "pk_attr": "id",
                "table_description": "An event that matched a job and is not yet part of a run.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Invite",
            fields=[
                (
                    "digest",
                    fields.CharField(primary_key=True, unique=True, db_index=True, max_length=64),
                ),
                ("makes_owner", fields.BooleanField()),
                ("expires_at", Instant(generated=False, null=False, unique=False)),
            ],
            options={"table": "invites", "app": "wakeful", "pk_attr": "digest"},
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("author", fields.BigIntField()),
                ("name", fields.CharField(max_length=200)),
                ("definition", Text(generated=False, null=False, unique=False)),
                ("previous", Text(null=True, generated=False, unique=False)),
                ("revision", fields.IntField(default=1)),
                ("created_at", Instant(generated=False, null=False, unique=False)),
                ("origin", Text(null=True, generated=False, unique=False)),
                ("source", fields.CharField(null=True, unique=True, max_length=1000)),
                ("source_digest", Text(null=True, generated=False, unique=False)),
                ("grant", Text(default="", generated=False, null=False, unique=False)),
                ("approved", fields.BooleanField(default=False)),
                ("wakes", Text(null=True, generated=False, unique=False)),
                ("depth", fields.IntField(default=0)),
                ("enabled", fields.BooleanField(default=True)),
                ("paused_reason", Text(null=True, generated=False, unique=False)),
                ("invalid", Text(null=True, generated=False, unique=False)),
                ("zone", fields.CharField(default="UTC", max_length=64)),
                ("follows_author", fields.BooleanField(default=True)),
                ("at_clock_time", fields.BooleanField(default=False)),
                ("said_as", Text(null=True, generated=False, unique=False)),
                ("anchor", Instant(generated=False, null=False, unique=False)),
                ("next_run_at", Instant(null=True, generated=False, unique=False)),
                ("due_at", Instant(null=True, db_index=True, generated=False, unique=False)),
                ("event_type", fields.CharField(null=True, db_index=True, max_length=200)),
                ("fired_at", Instant(null=True, generated=False, unique=False)),
                ("runs_made", fields.BigIntField(default=0)),
                ("run_secs", fields.FloatField(null=True)),
                ("last_status", Text(null=True, generated=False, unique=False)),
                ("last_error", Text(null=True, generated=False, unique=False)),
                ("permanent_failures", fields.IntField(default=0)),
                ("announced_error", Text(null=True, generated=False, unique=False)),
                ("announced_at", Instant(null=True, generated=False, unique=False)),
                ("last_seen", Text(null=True, generated=False, unique=False)),
            ],
            options={
                "table": "jobs",
                "app": "wakeful",
                "unique_together": (("author", "name"),),
                "indexes": [
                    Index(fields=["name"]),
                    Index(fields=["author", "follows_author", "zone"]),
                ],
                "pk_attr": "id",
            },
            bases=["_PlainAttributes", "Model"],
        ),
        ops.CreateModel(
            name="Marker",
            fields=[
                (
                    "name",
                    fields.CharField(primary_key=True, unique=True, db_index=True, max_length=200),
                ),
                ("value", Text(default="", generated=False, null=False, unique=False)),
            ],
            options={
                "table": "markers",
                "app": "wakeful",
                "pk_attr": "name",
                "table_description": 'One small fact that has to outlast a restart, such as "BOOTSTRAP has run".',
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Monitor",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=False, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("pattern", Text(generated=False, null=False, unique=False)),
            ],
            options={
                "table": "monitors",
                "app": "wakeful",
                "pk_attr": "id",
                "table_description": "A wish to hear of a background task's new lines.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=False, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("name", Text(null=True, generated=False, unique=False)),
                ("timezone", Text(null=True, generated=False, unique=False)),
                ("quiet_hours", Text(null=True, generated=False, unique=False)),
                ("invited", fields.BooleanField(default=False)),
            ],
            options={
                "table": "profiles",
                "app": "wakeful",
                "pk_attr": "id",
                "table_description": "What is known about a person beyond the settings file.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("job_id", fields.BigIntField(null=True)),
                ("job_name", fields.CharField(max_length=200)),
                ("author", fields.BigIntField()),
                ("cause", fields.CharField(max_length=16)),
                ("order_json", Text(generated=False, null=False, unique=False)),
                ("scheduled_for", Instant(generated=False, null=False, unique=False)),
                ("slot", Instant(null=True, generated=False, unique=False)),
                ("slots", fields.IntField(default=1)),
                ("status", fields.CharField(default="queued", max_length=16)),
                ("reason", Text(null=True, generated=False, unique=False)),
                ("ready_at", Instant(null=True, generated=False, unique=False)),
                ("lane", fields.CharField(null=True, max_length=200)),
                ("limited", fields.BooleanField(default=True)),
                ("worker", fields.IntField(default=0)),
                ("claims", fields.IntField(default=0)),
                ("attempts", fields.IntField(default=0)),
                ("failures", fields.IntField(default=0)),
                ("interruptions", fields.IntField(default=0)),
                ("progress_json", Text(default="{}", generated=False, null=False, unique=False)),
                ("started_at", Instant(null=True, generated=False, unique=False)),
                ("finished_at", Instant(null=True, db_index=True, generated=False, unique=False)),
                ("summary", Text(null=True, generated=False, unique=False)),
                ("has_news", fields.BooleanField(default=False)),
                ("done_at", Instant(null=True, generated=False, unique=False)),
                ("report_due", fields.BooleanField(default=False, db_index=True)),
                ("input_tokens", fields.BigIntField(default=0)),
                ("output_tokens", fields.BigIntField(default=0)),
                ("cached_tokens", fields.BigIntField(default=0)),
                ("cost_usd", fields.FloatField(default=0.0)),
            ],
            options={
                "table": "runs",
                "app": "wakeful",
                "unique_together": (("job_id", "slot"),),
                "indexes": [
                    Index(fields=["author", "id"]),
                    Index(fields=["status", "id"]),
                    Index(fields=["job_name", "status", "id"]),
                    Index(fields=["job_name", "id"]),
                    Index(fields=["job_id", "status", "id"]),
                    Index(fields=["job_id", "id"]),
                    Index(fields=["lane", "id"]),
                    Index(fields=["limited", "ready_at", "id"]),
                ],
                "pk_attr": "id",
            },
            bases=["_PlainAttributes", "Model"],
        ),
        ops.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    fields.CharField(primary_key=True, unique=True, db_index=True, max_length=200),
                ),
                ("kind", fields.CharField(max_length=16)),
                ("title", Text(generated=False, null=False, unique=False)),
                ("updated_at", Instant(generated=False, null=False, unique=False)),
                ("unread", fields.BooleanField(default=False)),
                ("private_to", fields.BigIntField(null=True)),
                ("context_from", fields.BigIntField(default=0)),
                ("summary", Text(default="", generated=False, null=False, unique=False)),
            ],
            options={
                "table": "sessions",
                "app": "wakeful",
                "indexes": [
                    Index(fields=["updated_at", "id"]),
                    Index(fields=["kind", "updated_at", "id"]),
                    Index(fields=["unread", "updated_at", "id"]),
                ],
                "pk_attr": "id",
                "table_description": "Its id says what it is: `chat:ID[:TOPIC]`, `web:NAME`, `cli`, `job:ID` or `run:ID`.",
            },
            bases=["Model"],
        ),
        ops.CreateModel(
            name="Spend",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("day", fields.CharField(max_length=10)),
                ("person_id", fields.BigIntField()),
                ("purpose", fields.CharField(max_length=16)),
                ("tokens", fields.BigIntField()),
                ("cost_usd", fields.FloatField()),
            ],
            options={
                "table": "spend",
                "app": "wakeful",
                "unique_together": (("day", "person_id", "purpose"),),
                "pk_attr": "id",
            },
            bases=["Model"],
        ),
    ]
