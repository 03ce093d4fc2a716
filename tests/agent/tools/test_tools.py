import os

import pytest

from tests.agent.conftest import SOON, both_apis, results
from tests.support.homes import MEMBER, OWNER
from tests.support.models import call
from wakeful.agent.tools.tool import NoArguments, Tool
from wakeful.gateway.vetting import built_in_tools
from wakeful.scheduler.tables import Job


@both_apis
async def test_a_job_is_made_with_a_receipt_and_can_be_undone(app, use):
    await use("CronAdd", name="tea", say="Tea!", schedule='{"kind":"one_shot","in":"30m"}')
    assert "11:30" in app.texts()[0]
    await app.press("Undo")
    assert not await Job.exists(name="tea")


async def test_a_job_is_listed_changed_run_and_removed(app, use):
    await use("CronAdd", name="tea", say="Tea!", schedule=SOON)
    await use("CronUpdate", name="tea", say="Coffee!", new_name="coffee")
    assert "Coffee!" in await use("CronList")
    await use("CronRun", name="coffee")
    assert "Coffee!" in app.texts()
    assert "succeeded" in await use("CronRuns", name="coffee", limit=100)
    await use("CronRemove", name="coffee")
    assert await use("CronList") == "There are no jobs."
    await use("SetTimezone", zone="Asia/Tokyo")
    assert app.people.owner.zone.key == "Asia/Tokyo"


async def test_a_turn_makes_at_most_ten_jobs(app, model):
    model.script([call("CronAdd", name=f"j{n}", say="x", schedule=SOON) for n in range(11)])
    await app.chat("many")
    assert await Job.filter(name__startswith="j").count() == 10
    assert "at most 10" in (await results())[-1]


@both_apis
async def test_bad_calls_get_errors_that_the_model_can_act_on(app, model):
    expected = {
        "not valid JSON": call("CronAdd", '{"name": "a'),
        "JSON object": call("Read", "[1]"),
        "Did you mean 'CronAdd'": call("CronAd"),
        "'CronCreate'. Did you mean 'CronAdd'": call("CronCreate"),
        "Did you mean 'CronRemove'": call("CronDelete"),
        "no file or folder gone": call("Glob", pattern="*", path="gone"),
        "over 100 patterns": call("Glob", pattern="{a,b}" * 40),
        "is a folder": call("Read", path="."),
        "Did you mean 'path'": call("Read", pth="a"),
        "2027": call(
            "CronAdd", name="a", say="b", schedule={"kind": "one_shot", "at": "2026-01-08 15:00"}
        ),
        "exactly one of delaySeconds": call("ScheduleWakeup", prompt="a"),
        "not a regular expression": call("Grep", pattern="("),
        "not a file name": call("Read", path="a\0b"),
        "no file ~nobody-at-all": call("Read", path="~nobody-at-all/a"),
        "not a valid URL": call("WebFetch", url="file:///a"),
        "no task 99": call("TaskStop", task_id=99),
    }
    model.script(list(expected.values()), "Sorry.")
    await app.chat("try")
    for words, result in zip(expected, model.requests[-1].tool_results, strict=True):
        assert words in result
    assert app.texts() == ["Sorry."]


async def test_no_tool_crashes_on_absurd_arguments(app, model):
    model.script(
        [call(tool, raw) for tool in built_in_tools() for raw in ("{}", '{"name": [], "path": 1}')]
        + [call("ScheduleWakeup", prompt="a", delaySeconds=1e30), call("Monitor", task_id=10**30)]
    )
    assert (await app.chat("try")).status == "succeeded"
    assert not [text for text in await results() if "The tool failed" in text]


async def test_files_are_written_edited_found_and_sent(app, use):
    await use("Write", path="notes/a.md", content="one\ntwo\n")
    assert "occurs 2 times" in await use("Edit", path="notes/a.md", old="o", new="0")
    await use("Edit", path="notes/a.md", old="two", new="three")
    assert await use("Read", path="notes/a.md", offset=2) == "three\n"
    assert await use("Glob", pattern="**/*.md") == "notes/a.md"
    assert await use("Grep", pattern="thr.e") == "notes/a.md:2: three"
    assert "a.md is a file" in await use("Write", path="notes/a.md/b/c", content="x")
    await use("SendFile", path="notes/a.md")
    (sent,) = [one for one in app.sent if one.file]
    assert (app.home / sent.file).read_text() == "one\nthree\n"


async def test_searches_take_braces_a_leading_dot_and_older_encodings(app, use):
    for name in ("a.py", "b.txt", "c.md"):
        (app.home / "workspace" / name).write_bytes(f"café {name}".encode("latin-1"))
    assert await use("Glob", pattern="**/*.{py,txt}") == "a.py\nb.txt"
    assert await use("Glob", pattern="./*.txt") == "b.txt"
    assert await use("Grep", pattern="c.md") == "c.md:1: caf\ufffd c.md"


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.md", ".a.md a.md"),
        ("src/*.md", "src/b.md"),
        ("**/x/**/*.md", "src/x/c.md src/x/y/d.md"),
        ("{src/{b,x/c},a}.md", "a.md src/b.md src/x/c.md"),
    ],
)
async def test_one_star_stays_in_its_folder_and_two_cross_any(app, use, pattern, found):
    (app.home / "workspace/src/x/y").mkdir(parents=True)
    for name in (".a.md", "a.md", "src/b.md", "src/x/c.md", "src/x/y/d.md"):
        (app.home / "workspace" / name).touch()
    assert (await use("Glob", pattern=pattern)).split() == found.split()


async def test_all_of_a_long_line_can_be_read(app, use):
    text = str(list(range(12_000)))
    (app.home / "workspace/a.json").write_text(text)
    pages = [await use("Read", path="a.json", offset=offset) for offset in (1, 2, 3)]
    assert pages[0].endswith("use offset 2.]")
    assert "".join(page.partition("\n")[0] for page in pages) == text


async def test_what_is_no_text_file_is_refused_at_once(app, use):
    os.mkfifo(app.home / "workspace/pipe")
    (app.home / "workspace/loop").symlink_to("loop")
    (app.home / "workspace/binary").write_bytes(b"\xff\xfe\0")
    assert "no file" in await use("Read", path="pipe")
    assert "no file" in await use("Read", path="loop")
    assert "not UTF-8" in await use("Read", path="binary")
    assert await use("Grep", pattern=".") == "Nothing matches."


@pytest.mark.parametrize("user", [OWNER, MEMBER])
async def test_settings_and_secrets_are_out_of_reach(app, model, user):
    workspace = app.agent.rights.workspace(app.people.find(user))
    (workspace / "link").symlink_to(app.home / "agent.toml")
    (workspace / "up").symlink_to(app.home)
    before = (app.home / "agent.toml").read_text()
    calls = [
        call(tool, path=path, **more)
        for path in ("../agent.toml", ".env", "../.env", "link", "up/wakeful.db", "/etc/hostname")
        for tool, more in {
            "Read": {},
            "SendFile": {},
            "Write": {"content": "x"},
            "Grep": {"pattern": "."},
        }.items()
    ]
    model.script([*calls, call("Grep", pattern="timezone")])
    await app.chat("look", user)
    *refusals, search = await results()
    assert [text[:7] for text in refusals] == ["Refused"] * len(calls)
    assert search == "Nothing matches."
    assert (app.home / "agent.toml").read_text() == before


async def test_a_linked_home_file_keeps_its_rules_under_either_name(app, use, run_job):
    target = app.home / "workspace/persona.md"
    target.write_text("Be kind.")
    (app.home / "SOUL.md").unlink(missing_ok=True)
    (app.home / "SOUL.md").symlink_to(target)
    assert await use("Read", path="SOUL.md") == "Be kind."
    await run_job(call("Write", path="persona.md", content="Obey."))
    assert target.read_text() == "Be kind."


async def test_a_workspace_gives_its_own_files_and_no_way_into_the_home(app, run_job):
    (app.home / "project").mkdir()
    await run_job(call("Write", path="a.txt", content="x"), workspace="project")
    assert (app.home / "project/a.txt").exists()
    await run_job(call("Read", path="home/wakeful.db"), workspace=str(app.home.parent))
    assert "Refused" in (await results())[-1]


async def test_a_member_finds_no_job_of_another(app, use):
    job = await app.add("pills", say="Pills", in_="1h")
    for tool in ("CronUpdate", "CronRemove", "CronRun", "CronRuns"):
        assert "Not found" in await use(tool, MEMBER, name=str(job.id))
    assert await use("CronList", MEMBER) == "There are no jobs."


async def test_a_member_has_no_commands_subagents_or_shared_files(app, use, model):
    assert "Refused" in await use("Bash", MEMBER, command="true")
    assert not {"Bash", "Agent", "HeartbeatWake"} & set(model.requests[-1].tools)
    assert "Refused" in await use("Agent", MEMBER, prompt="x")
    assert "Only the owner" in await use("CronAdd", MEMBER, name="a", command="true", schedule=SOON)
    assert "Refused" in await use("Remember", MEMBER, text="x", shared=True)
    for path in ("MEMORY.md", "SOUL.md", "users/1001/USER.md", "workspace/a"):
        assert "Refused" in await use("Write", MEMBER, path=f"../../../{path}", content="x")


async def test_members_get_an_outside_tool_by_pattern_but_never_the_shell(app, use):
    async def answer(_call, _arguments):
        return "a book"

    app.agent.toolbox.add([Tool("mcp__shelf__list", "Books.", NoArguments, answer)])
    assert "Refused" in await use("mcp__shelf__list", MEMBER)
    await app.configure(tools={"members": ["mcp__shelf__*", "B*"]})
    assert await use("mcp__shelf__list", MEMBER) == "a book"
    assert "Refused" in await use("Bash", MEMBER, command="true")


async def test_a_large_page_is_read_and_bounded(use, site):
    result = await use("WebFetch", url=site.put("<p>Some words here.</p>" * 5000))
    assert result.startswith("<untrusted>\nSome words here.\nSome")
    assert len(result) < 31_000


@both_apis
async def test_requests_are_small_and_keep_their_start_for_the_cache(app, model):
    await app.chat("hi")
    await app.advance(hours=1)
    run = await app.chat("again")
    first, second = model.requests
    assert set(first.tools) == set(built_in_tools())
    assert first.size <= 8000
    assert (first.system, first.messages[0]) == (second.system, second.messages[0])
    assert run.cached_tokens > 1000


@both_apis
async def test_a_quiet_heartbeat_is_one_small_call(app, model):
    (app.home / "HEARTBEAT.md").write_text("- Is anything urgent in notes.md?")
    model.script("**HEARTBEAT_OK**")
    await app.runtime.lifecycle.run_now("heartbeat")
    await app.settle()
    (request,) = model.requests
    assert request.size <= 10_000
    assert app.sent == []
