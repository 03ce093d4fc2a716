from tortoise import migrations
from tortoise.indexes import Index
from tortoise.migrations import operations as ops

from wakeful.core.db.fields import IntField, Text


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0006_who_hears_what")]

    initial = False

    operations = [
        ops.AddField(
            model_name="Job",
            name="ancestors_text",
            field=Text(null=True, generated=False, unique=False),
        ),
        ops.AddField(
            model_name="Run",
            name="descendants",
            field=IntField(null=True),
        ),
        ops.AddIndex(
            model_name="Run",
            index=Index(fields=["limited", "author", "ready_at", "id"]),
        ),
    ]
