"""Recall, as the model calls it, after many later exchanges."""

from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest

from tests.support.faults import sql
from tests.support.homes import MEMBER, OWNER
from wakeful.agent.recall.terms import LONGEST_INDEXED
from wakeful.agent.tables import Role
from wakeful.gateway.store import SCHEMA

pytestmark = pytest.mark.both_databases

ASKED_AND_SAID = {
    "my passport number": "Passport: X123",
    "What did I say about the boilers?": "the boiler was serviced in May",
    "cats": "Our cat is called Tom",
    "паспорт": "Паспорт лежит в сейфе",
    "где моя ЁЛКА?": "Елку убрали на чердак",
    "ΟΔΟΣ": "η οδός Ερμού",
    "strasse zurich": "Hauptweg, Straße 5, Zürich",
    "istanbul": "İSTANBUL uçuşu",
    "我的护照号码是多少？": "护照在抽屉里",
    "我的猫叫什么": "猫三岁了",
    "パスポートの番号は？": "ﾊﾟｽﾎﾟｰﾄは金庫",
    "여권 번호": "제 여권은 서랍에",
    "หนังสือเดินทาง": "ฉันเก็บหนังสือเดินทางไว้",
    "جواز": "وضعت الجَواز في الدرج",
    "דרכון": "הדרכון במגירה",
    "पासपोर्ट नंबर": "मेरा पासपोर्ट अलमारी में",
    "AB-4471": "booking ab-4471",
}


async def store(app, texts, session=f"chat:{OWNER}"):
    await app.chat("hello", int(session.removeprefix("chat:")))
    async with app.db.transaction():
        await app.db.insert(
            [app.agent.sessions.entry(session, None, Role.USER, text) for text in texts]
        )
    await app.agent.sessions.restart(session)


def chatter(count):
    return [f"What is my number {n}? Did I say it? 我的号码是多少" for n in range(count)]


async def test_an_old_exchange_is_found_in_any_script_and_case(app, use):
    await store(app, [*ASKED_AND_SAID.values(), *chatter(600)])
    for asked, said in ASKED_AND_SAID.items():
        assert said in await use("Recall", query=asked), asked


async def test_repeats_of_one_text_crowd_nothing_out(app, use):
    await store(app, ["Passport: X123", *["Renew the passport"] * 100])
    found = await use("Recall", query="passport")
    assert ("X123" in found, found.count("Renew")) == (True, 1)


async def test_the_place_in_a_long_text_is_shown(app, use):
    filler = "my number is not here. " * 1000
    await store(app, [f"{filler}Code 77 opens the Garage, they said. {filler}"])
    assert "Code 77 opens the Garage, they said" in await use("Recall", query="my garage number")


async def test_a_text_of_any_size_or_kind_is_stored(app, use):
    unlike = "".join(chr(0x20000 + n * n % 40_009) for n in range(2 * LONGEST_INDEXED))
    await store(app, [f"zebra {unlike}", "x" * 5000, "?!", "\0\ud800"])
    assert "zebra" in await use("Recall", query="zebra")


@pytest.mark.parametrize("query", ['zz" OR *', "zz:* | 'yy' & !(", "NEAR(zz yy) \\", "zz_%"])
async def test_a_question_is_never_read_as_a_search_expression(app, use, query):
    await store(app, ["secret"])
    assert await use("Recall", query=query) == "Nothing was found."


async def test_nobody_finds_another_persons_words(app, use):
    await store(app, ["Паспорт 111"])
    await store(app, ["Паспорт 222"], f"chat:{MEMBER}")
    for user, own, other in ((OWNER, "111", "222"), (MEMBER, "222", "111")):
        found = await use("Recall", user, query="паспорт")
        assert (own in found, other in found) == (True, False)


async def test_what_is_pruned_leaves_the_index(app, use):
    await store(app, ["Passport: X123"])
    await app.agent.sessions.prune(app.clock.now() + timedelta(seconds=1))
    assert await use("Recall", query="passport") == "Nothing was found."
    if app.db.backend.name == "sqlite":
        assert not await sql(app.db, "SELECT rowid FROM entry_index('passport')")


async def test_a_memory_file_of_megabytes_is_searched_and_added_to(app, use):
    lines = "".join(f"- My number {n} is one of many facts.\n" for n in range(30_000))
    (app.home / "MEMORY.md").write_text(f"{lines}- Паспорт: X123\n{lines}")
    assert "- Паспорт: X123" in await use("Recall", query="my паспорт number")
    assert await use("Remember", text="One more.") == "Remembered."


async def test_the_migration_indexes_what_is_stored(app, use):
    await store(app, ["Паспорт 111", *chatter(1100), "护照 222"])
    triggers = ["DROP TRIGGER index_entry", "DROP TRIGGER unindex_entry", "DROP TABLE entry_index"]
    async with app.db.transaction():
        for statement in (
            triggers if app.db.backend.name == "sqlite" else ["DROP INDEX entry_index"]
        ):
            await sql(app.db, statement)
        await sql(app.db, "UPDATE entries SET terms = NULL")
        (name,) = (one for one in SCHEMA.migration_names() if one.endswith("_full_text"))
        migration = import_module(f"{SCHEMA.migrations}.{name}")
        await migration.index_entries(None, SimpleNamespace(client=app.db._client))
    found = await use("Recall", query="паспорт 护照")
    assert ("111" in found, "222" in found) == (True, True)
