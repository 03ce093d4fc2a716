"""Gives entries a full-text index, and puts those that are stored into it."""

from tortoise import migrations
from tortoise.migrations import operations as ops
from tortoise.migrations.schema_editor.base import BaseSchemaEditor

from wakeful.agent.recall.terms import index_terms
from wakeful.core.db.fields import Text

# The terms are made in Python, so each index has only to split them at their spaces.
INDEX = {
    "sqlite": [
        """CREATE VIRTUAL TABLE entry_index
           USING fts5(terms, content='', detail=none, tokenize=ascii)""",
        """INSERT INTO entry_index (rowid, terms)
           SELECT id, terms FROM entries WHERE terms IS NOT NULL""",
        """CREATE TRIGGER index_entry AFTER INSERT ON entries WHEN NEW.terms IS NOT NULL BEGIN
           INSERT INTO entry_index (rowid, terms) VALUES (NEW.id, NEW.terms); END""",
        """CREATE TRIGGER unindex_entry AFTER DELETE ON entries WHEN OLD.terms IS NOT NULL BEGIN
           INSERT INTO entry_index (entry_index, rowid, terms) VALUES ('delete', OLD.id, OLD.terms);
           END""",
    ],
    "postgres": [
        """CREATE INDEX entry_index ON entries
           USING gin (array_to_tsvector(string_to_array(terms, ' '))) WHERE terms IS NOT NULL"""
    ],
}
SET_TERMS = {
    "sqlite": "UPDATE entries SET terms = ? WHERE id = ?",
    "postgres": "UPDATE entries SET terms = $1 WHERE id = $2",
}
SEARCHED = """
    SELECT id, text FROM entries
    WHERE id > {after:d} AND text <> '' AND role IN ('user', 'assistant', 'note')
      AND (session LIKE 'chat:%' OR session LIKE 'web%' OR session LIKE 'cli%')
    ORDER BY id LIMIT 1000"""


async def index_entries(_apps: object, editor: BaseSchemaEditor) -> None:
    client, after = editor.client, 0
    dialect = client.capabilities.dialect
    while rows := await client.execute_query_dict(SEARCHED.format(after=after)):
        terms = [[index_terms(str(row["text"])), row["id"]] for row in rows]
        await client.execute_many(SET_TERMS[dialect], terms)
        after = rows[-1]["id"]
    for statement in INDEX[dialect]:
        await client.execute_query(statement)


class Migration(migrations.Migration):
    dependencies = [("wakeful", "0007_shares_and_lineage")]

    operations = [
        ops.AddField("Entry", "terms", Text(null=True, generated=False, unique=False)),
        ops.RunPython(index_entries),
    ]
