"""Makes an open database fail in the ways that a real one does, whichever kind it is."""

from contextlib import asynccontextmanager
from secrets import token_hex

from wakeful.core.db.query import Query

_RAISE = """CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN RAISE USING ERRCODE = TG_ARGV[0], MESSAGE = TG_ARGV[1]; END $$"""


def unlike_text(length):
    """Characters of three bytes that PostgreSQL cannot compress to fit an index."""
    return "".join(chr(0x4E00 + number**3 % 20_011) for number in range(length))


async def sql(db, text, **values):
    return await db.query(Query(text), **values)


@asynccontextmanager
async def unwritable(db):
    """Meanwhile the database answers reads, and takes no write."""
    if db.backend.name == "sqlite":
        await sql(db, "PRAGMA query_only = ON")
        yield
        await sql(db, "PRAGMA query_only = OFF")
        return
    await sql(db, _RAISE)
    tables = await db.backend.table_names()
    for table in tables:
        await sql(
            db,
            f"""CREATE TRIGGER unwritable BEFORE INSERT OR UPDATE OR DELETE ON {table}
                EXECUTE FUNCTION fail('25006', 'attempt to write a readonly database')""",
        )
    yield
    for table in tables:
        await sql(db, f"DROP TRIGGER unwritable ON {table}")


async def refuse(db, writes, condition):
    """From now on, refuse such rows: `refuse(db, "INSERT ON runs", "NEW.job_name = 'bad'")`."""
    if db.backend.name == "sqlite":
        action = f"WHEN {condition} BEGIN SELECT RAISE(ABORT, 'not this row'); END"
    else:
        await sql(db, _RAISE)
        action = f"WHEN ({condition}) EXECUTE FUNCTION fail('23514', 'not this row')"
    await sql(db, f"CREATE TRIGGER refuse_{token_hex(4)} BEFORE {writes} FOR EACH ROW {action}")
