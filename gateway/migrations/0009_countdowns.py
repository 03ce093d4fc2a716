from tortoise import fields, migrations
from tortoise.migrations import operations as ops


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0008_full_text")]

    initial = False

    operations = [
        ops.AddField(
            model_name="Job",
            name="is_countdown",
            field=fields.BooleanField(null=True),
        ),
    ]
