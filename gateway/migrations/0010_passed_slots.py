from tortoise import migrations
from tortoise.migrations import operations as ops

from wakeful.core.db.fields import Instant


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0009_countdowns")]

    initial = False

    operations = [
        ops.AddField(
            model_name="Job",
            name="passed_until",
            field=Instant(null=True, generated=False, unique=False),
        ),
    ]
