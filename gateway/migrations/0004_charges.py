from tortoise import fields, migrations
from tortoise.migrations import operations as ops

from wakeful.core.db.fields import CharField, Instant


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0003_skips_pauses_and_trips")]

    initial = False

    operations = [
        ops.CreateModel(
            name="Charge",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("at", Instant(generated=False, null=False, unique=False)),
                ("person_id", fields.BigIntField()),
                ("purpose", CharField(max_length=16)),
                ("tokens", fields.BigIntField()),
                ("cost_usd", fields.FloatField()),
            ],
            options={
                "table": "charges",
                "app": "wakeful",
                "unique_together": (("at", "person_id", "purpose"),),
                "pk_attr": "id",
                "table_description": "What model calls cost in a quarter of an hour. Every zone's day is made of whole ones.",
            },
            bases=["Table"],
        ),
        ops.AlterModelOptions(
            name="Spend",
            options={
                "table": "spend",
                "app": "wakeful",
                "unique_together": (("day", "person_id", "purpose"),),
                "pk_attr": "id",
                "table_description": "As the first release kept it. Opening the database turns these into charges.",
            },
        ),
    ]
