from tortoise import fields, migrations
from tortoise.migrations import operations as ops

from wakeful.core.db.fields import CharField, Instant, Text


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0005_waiting_results")]

    initial = False

    operations = [
        ops.CreateModel(
            name="Allowance",
            fields=[
                (
                    "id",
                    fields.BigIntField(
                        generated=True, primary_key=True, unique=True, db_index=True
                    ),
                ),
                ("person_id", fields.BigIntField()),
                ("subject", CharField(max_length=300)),
            ],
            options={
                "table": "allowances",
                "app": "wakeful",
                "unique_together": (("person_id", "subject"),),
                "pk_attr": "id",
                "table_description": "A host or a tool that a person's runs may use even after reading outside text.",
            },
            bases=["Table"],
        ),
        ops.CreateModel(
            name="DictatedFile",
            fields=[
                ("digest", CharField(primary_key=True, unique=True, db_index=True, max_length=64)),
            ],
            options={
                "table": "dictated_files",
                "app": "wakeful",
                "pk_attr": "digest",
                "table_description": "A workspace file that was written after reading outside text.",
            },
            bases=["Table"],
        ),
        ops.AddField(
            model_name="Approval",
            name="subject",
            field=Text(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Invite",
            name="invitation",
            field=fields.BigIntField(null=True),
        ),
        ops.AddField(
            model_name="Job",
            name="addressed_at",
            field=Instant(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Job",
            name="named_hosts",
            field=Text(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Job",
            name="untrusted",
            field=fields.BooleanField(null=True),
        ),
        ops.AddField(
            model_name="Profile",
            name="invitation",
            field=fields.BigIntField(null=True),
        ),
        ops.AddField(
            model_name="Profile",
            name="left_out_at",
            field=Instant(null=True, generated=False, unique=False),
        ),
    ]
