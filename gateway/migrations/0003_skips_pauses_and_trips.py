from tortoise import fields, migrations
from tortoise.migrations import operations as ops

from wakeful.core.db.fields import Instant, Text


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0002_typed_causes")]

    initial = False

    operations = [
        ops.CreateModel(
            name="BulkChange",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("author", fields.BigIntField()),
                ("made_at", Instant(generated=False, null=False, unique=False)),
                ("details_json", Text(generated=False, null=False, unique=False)),
            ],
            options={
                "table": "bulk_changes",
                "app": "wakeful",
                "pk_attr": "id",
                "table_description": "What Undo needs for a change to many jobs.",
            },
            bases=["Table"],
        ),
        ops.AddField(
            model_name="Job",
            name="done_at",
            field=Instant(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Job",
            name="overrides_json",
            field=Text(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Job",
            name="paused_until",
            field=Instant(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Profile",
            name="away_until",
            field=Instant(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Profile",
            name="home_timezone",
            field=Text(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Profile",
            name="region",
            field=Text(null=True, generated=False, unique=False),
        ),
    ]
