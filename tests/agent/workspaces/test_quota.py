import os
from datetime import timedelta

import pytest

from tests.support.homes import MEMBER, OWNER

MB = 2**20


@pytest.fixture
def settings():
    return {"tools": {"workspace_mb": 1, "shell": "allow", "members": ["Bash"]}}


def fill(app, name, size, *, user=MEMBER, days_old=0):
    path = app.agent.rights.workspace(app.people.find(user)) / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(bytes(size))
    changed = (app.clock.now() - timedelta(days=days_old)).timestamp()
    os.utime(path, (changed, changed))
    return path


def received(app, number, size=MB // 8, days_old=100, user=MEMBER):
    name = f"received/2026-01-01-120000-{number}-1-scan.pdf"
    return fill(app, name, size, user=user, days_old=days_old)


async def test_a_full_workspace_takes_nothing_more_until_a_file_is_emptied(app, use):
    big = fill(app, "big.txt", MB)
    assert "limit of 1 MB" in await use("Write", MEMBER, path="new.txt", content="x")
    await app.add("log", app.member, say="x", in_="1m", deliver=["file:log.txt"])
    await app.advance(60)
    assert "limit of 1 MB" in app.texts(MEMBER)[-1]
    await use("Bash", MEMBER, command="echo x >>big.txt")
    assert (list(big.parent.iterdir()), big.stat().st_size) == ([big], MB)
    await use("Write", MEMBER, path="big.txt", content="")
    assert await use("Write", MEMBER, path="new.txt", content="x") == "Wrote new.txt."


async def test_only_what_the_owner_has_sent_in_is_bounded(app, use):
    received(app, 1, MB, user=OWNER)
    assert await use("Write", path="new.txt", content="x") == "Wrote new.txt."
    assert "limit of 1 MB" in await use("Write", path="received/new.txt", content="x")


@pytest.mark.parametrize("user", [OWNER, MEMBER])
async def test_old_files_go_only_when_room_is_short_and_the_oldest_first(app, user):
    files = [received(app, number, user=user) for number in range(3)]
    await app.engine.retention.step()
    assert all(file.exists() for file in files)
    files.append(received(app, 3, MB // 5, user=user))
    await app.engine.retention.step()
    assert [file.exists() for file in files] == [False, True, True, True]


@pytest.mark.both_databases
async def test_a_file_that_anything_relies_on_stays(app, use):
    in_job, in_memory, in_note, in_chat, linked, unused = (received(app, n) for n in range(6))
    fresh, renamed = received(app, 6, days_old=5), fill(app, "received/passport", 9, days_old=900)
    await app.add("send", app.member, prompt=f"Send me {in_job.name}", in_="99d")
    (app.home / f"users/{MEMBER}/MEMORY.md").write_text(f"- The lease is {in_memory.name}")
    fill(app, "notes/index.md", 0).write_text(in_note.name)
    (in_note.parents[1] / "link").symlink_to(linked)
    await use("Read", MEMBER, path=f"received/{in_chat.name}")
    await app.engine.retention.step()
    kept = {in_job, in_memory, in_note, in_chat, linked, fresh, renamed}
    assert set(unused.parent.iterdir()) == kept


async def test_all_stay_while_a_job_works_on_the_whole_folder(app):
    file = received(app, 1, MB)
    await app.add("sum", app.member, prompt="Add up the bills in received/*.pdf", every=3600)
    await app.engine.retention.step()
    assert file.exists()
    await app.jobs.remove("sum", app.member)
    await app.engine.retention.step()
    assert not file.exists()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {}),
        ("Write", {"content": "x"}),
        ("Edit", {"old": "priv", "new": "x"}),
        ("SendFile", {}),
    ],
)
async def test_a_link_that_is_swapped_in_after_the_check_is_not_followed(
    app, use, monkeypatch, tool, arguments
):
    folder, locate = fill(app, "folder/notes.txt", 1).parent, app.agent.rights.locate
    (secret := app.home / "notes.txt").write_text("private")

    def locate_and_swap(*given):
        found = locate(*given)
        folder.rename(folder.with_name("moved"))
        folder.symlink_to(app.home)
        return found

    monkeypatch.setattr(app.agent.rights, "locate", locate_and_swap)
    assert "has become a link" in await use(tool, MEMBER, path="folder/notes.txt", **arguments)
    assert secret.read_text() == "private"
