import asyncio
import os
import shutil

import pytest

from tests.support.automation import backdate, save, send
from tests.support.faults import refuse
from tests.support.waiting import until
from wakeful.core.errors import NotAllowedError
from wakeful.core.loops import stop
from wakeful.lifecycle.job_files import sync
from wakeful.lifecycle.job_files.sync import JobFileSync
from wakeful.scheduler.tables import Job

HOURLY = ("every: 1h", "say: Stretch")
ONCE = ("trigger: one_off", "say: Hello")
both = pytest.mark.both_databases


@pytest.fixture
def cron(app, monkeypatch):
    monkeypatch.setattr(sync, "ABSENCE_SECS", 0.01)
    return app.home / "cron"


@pytest.fixture
async def project(app, cron, tmp_path):
    (folder := tmp_path / "project").mkdir()
    await app.configure(scheduler={"workspaces": [str(folder)]})
    return folder


async def look(app):
    """A second later, and with nothing remembered, as a short command would."""
    app.clock.advance(1)
    await JobFileSync(app.scheduler).reconcile()
    await app.settle()
    return {job.name: job for job in await Job.all()}


@both
async def test_the_three_triggers_load_and_run(app, cron, model):
    shared = ("modelSelection:", "  providerId: fake", "  modelId: large")
    weekdays = ('schedule: "0 6 * * MON-FRI"', "timezone: America/Chicago", "mode: exclusive")
    tools = ("tools:", "  enabled: true")
    save(cron / "deps.md", "trigger: schedule", *weekdays, "prompt: Audit.", *tools, body="Gently.")
    save(cron / "count.md", "trigger: one_off", "prompt: Count the tests.", *shared)
    on_push = ("eventType: github.push", "filters:", "  repository: acme/shop", "debounceMs: 2000")
    save(cron / "push.md", "trigger: event", *on_push, "cooldownMs: 9000", "prompt: Read.", *shared)
    model.respond = lambda request: f"{request.model}: {request.last_user_text.split(']', 1)[1]}"

    await look(app)
    await send(app, "github.push", {"repository": {"full_name": "acme/shop"}})
    await app.advance(2)
    await app.advance(to="2027-01-08T12:00:00Z")

    count, push, deps = (" ".join(text.split()) for text in app.texts())
    assert (count, deps) == ("large: Count the tests.", "model: Audit. Gently.")
    assert push.startswith("large: Read.")
    assert "acme/shop" in push


@both
async def test_an_edit_keeps_the_job_and_a_deletion_its_history(app, cron):
    save(cron / "a.md", *HOURLY)
    before = (await look(app))["a"]
    save(cron / "a.md", "every: 1h", "say: Walk")
    after = (await look(app))["a"]
    assert (after.id, after.next_run_at) == (before.id, before.next_run_at)
    with pytest.raises(NotAllowedError, match=r"a\.md"):
        await app.jobs.remove("a", app.owner)
    await app.advance(hours=1)
    (cron / "a.md").unlink()
    assert await look(app) == {}
    assert [run.summary for run in await app.runs("a")] == ["Walk"]


async def test_a_renamed_file_is_the_same_job(app, cron):
    save(cron / "a.md", *ONCE)
    before = (await look(app))["a"]
    (cron / "a.md").rename(cron / "b.md")
    assert {name: job.id for name, job in (await look(app)).items()} == {"b": before.id}
    assert app.texts() == ["Hello"]


async def test_other_files_and_the_heartbeat_are_left_alone(app, cron):
    await app.runtime.lifecycle.step()
    names = (".a.md.swp", "a.md~", "#a.md#", ".#a.md", "~$a.md", "a.md.tmp", "4913", "README.md")
    for name in (*names, "a.sync-conflict-1.md", "old.md/a.md"):
        save(cron / name, *HOURLY)
    backdate(cron / "README.md")
    (cron / "new.md").touch()
    (cron / "loop.md").symlink_to("loop.md")
    assert list(await look(app)) == ["__heartbeat__"]
    assert app.texts() == []


@both
async def test_a_one_off_runs_once_for_each_revision_of_what_it_executes(app, cron):
    path = cron / "a.md"
    for lines in (ONCE, ONCE, (*ONCE, "# A remark", "max_retries: 1"), ("trigger: oops",), ONCE):
        save(path, *lines)
        await look(app)
        await app.restart()
    path.unlink()
    assert await look(app) == {}
    save(path, *ONCE)
    assert (await look(app))["a"].has_ended
    save(path, "trigger: one_off", "say: Goodbye")
    await look(app)
    assert [run.summary for run in await app.runs("a")] == ["Hello", "Goodbye"]


async def test_half_a_save_that_is_valid_does_not_run_a_one_off_again(app, cron, model):
    for body, age in (("Count the tests.", 10), ("Count", 0.3), ("Count the tests.", 0.3)):
        save(cron / "a.md", "trigger: one_off", body=body, age=age)
        await look(app)
    await app.advance(60)
    assert len(model.requests) == 1


async def test_a_timed_one_off_keeps_its_time_through_other_edits(app, cron):
    save(cron / "a.md", "in: 10m", "say: Tea")
    await look(app)
    await app.advance(minutes=5)
    save(cron / "a.md", "in: 10m", "say: Tea", "max_retries: 1")
    await look(app)
    await app.advance(minutes=5)
    assert app.texts() == ["Tea"]
    save(cron / "a.md", "in: 10m", "say: Tea")
    assert (await look(app))["a"].has_ended


async def test_a_file_can_pause_its_job_but_not_lift_another_pause(app, cron):
    async def enabled_after(*lines):
        save(cron / "a.md", *HOURLY, *lines)
        return (await look(app))["a"].next_run_at is not None

    assert not await enabled_after("enabled: false")
    assert await enabled_after()
    await app.jobs.pause("a", app.owner)
    assert not await enabled_after("enabled: false")
    assert not await enabled_after("enabled: true")


async def test_a_one_off_that_is_switched_off_runs_when_it_is_switched_on(app, cron):
    save(cron / "a.md", *ONCE, "enabled: false")
    await look(app)
    assert app.texts() == []
    save(cron / "a.md", *ONCE)
    await look(app)
    assert app.texts() == ["Hello"]


@both
async def test_an_invalid_file_is_listed_does_not_run_and_is_told_once(app, cron):
    save(cron / "a.md", *HOURLY)
    save(cron / "b.md", "every: 1h", "say: Drink")
    await look(app)
    for remark in ("# One", "# Two"):
        save(cron / "a.md", *HOURLY, "timezone: Europe/Roma", remark)
        await look(app)
    listed = app.scheduler.view_job((await look(app))["a"])["last_error"]
    assert listed.startswith(f"{cron}/a.md, line 4: timezone")
    await app.advance(hours=1)
    assert [text.endswith(listed) for text in app.texts()] == [True, False]
    save(cron / "a.md", *HOURLY)
    await look(app)
    await app.advance(hours=1)
    assert app.texts().count("Stretch") == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", "---\nsay: é\n---".encode("utf-16"), "a.md is not UTF-8"),
        ("a.md", b"Only words.", "a.md, line 1: a job file begins"),
        ("a.md", b"---\nsay: a\nat: 2020-01-01 9:00\n---", "a.md, line 3: Wed 1 Jan 2020"),
        ("a.md", b"---\nat: 9pm\nsay: a\nuntil: 2020-01-01\n---", "a.md, line 4: Wed 1 Jan 2020"),
        ("a.md", b"---\nevery: 1h\nsay: a\nuntil: provider\n---", "a.md, line 4: 'provider'"),
        ("a.md", b"---\nevery: 9h\nsay: a\nuntil: in 1h\n---", "a.md, line 4: It would never"),
        ("a.md", b"---\nsay: a\nat: 3/4\n---", "line 3: Do you mean 4 March or 3 April?"),
        ("a.md", b"---\nevery: 1h\nsay: a\ndeliver: file:/a\n---", "a.md, line 4"),
        ("a.md", b"---\nevery: 1h\nmodel: no/such\n---\nGo", "a.md, line 3"),
        ("a.md", b"---\nevery: 1h\ntools: [Reed]\n---\nGo", "a.md, line 3: tools"),
        ("a.md", b"---\nevery: 1h\nworkspace: ~nobody/x\n---\nGo", "a.md, line 3"),
        ("a.md.txt", b"---\nevery: 1h\nsay: a\n---", "Rename it to a.md"),
    ],
)
async def test_a_file_that_cannot_be_used_names_the_cause(app, cron, name, content, cause):
    (cron / name).write_bytes(content)
    backdate(cron / name)
    await look(app)
    (told,) = app.texts()
    assert cause in told


async def test_times_in_words_stay_as_they_were_first_read(app, cron):
    save(cron / "a.md", "at: next tuesday 18:00", "say: Call")
    save(cron / "b.md", "every: 1d", "until: in 2 weeks", "say: Walk")
    before = await look(app)
    await app.advance(hours=48)
    save(cron / "a.md", "at: next tuesday 18:00", "say: Call", "# A remark")
    save(cron / "b.md", "every: 1d", "until: in 2 weeks", "say: Run")
    after = await look(app)
    assert after["a"].spec == before["a"].spec
    assert (after["b"].spec.say, after["b"].spec.until) == ("Run", before["b"].spec.until)
    save(cron / "b.md", "every: 1d", "until: 14 Mar 2028", "say: Run")
    assert (await look(app))["b"].spec.until.startswith("2028-03-14T2")


async def test_a_time_that_was_refused_waits_for_its_file_to_be_mended(app, cron):
    save(cron / "a.md", "at: today 8:00", "say: Call")
    assert "in the past" in (await look(app))["a"].invalid
    await app.advance(hours=16)
    assert "in the past" in (await look(app))["a"].invalid
    save(cron / "a.md", "at: today 8:30", "say: Call")
    assert (await look(app))["a"].next_run_at


async def test_a_one_shot_with_an_older_digest_does_not_fire_again(app, cron):
    save(cron / "a.md", "at: 18:00", "say: Call")
    job = (await look(app))["a"]
    await app.advance(hours=12)
    job.source_digest = "earlier-text:9066c8c1fc0b666a20edf1a5"  # as the first release wrote it
    await app.scheduler.context.db.save([job], "source_digest")
    assert (await look(app))["a"].next_run_at is None
    assert app.texts() == ["Call"]


async def test_a_file_from_windows_reads_the_same(app, cron):
    (cron / "A.MD").write_bytes("\ufeff---\r\nevery: 1h\r\n---\r\nCaffè\r\nora\r\n".encode())
    backdate(cron / "A.MD")
    assert (await look(app))["A"].spec.prompt == "Caffè\nora"


@both
async def test_a_name_that_is_taken_is_an_error_until_it_is_free(app, cron):
    await app.add("a", every=60, say="Mine")
    save(cron / "a.md", *HOURLY)
    assert len(await look(app)) == 2
    assert "another job named “a”" in app.texts()[0]
    await app.jobs.remove("a", app.owner)
    assert {name: job.spec.say for name, job in (await look(app)).items()} == {"a": "Stretch"}


async def test_keys_without_effect_are_noted_once(app, cron):
    for minutes in (5, 6):
        save(cron / "a.md", f"every: {minutes}m", "say: Hi", "extensionLoading: direct")
        assert (await look(app))["a"].next_run_at
    assert app.texts() == [f"In {cron}/a.md, this has no effect: extensionLoading."]


async def test_a_command_in_the_home_needs_no_approval(app, cron):
    save(cron / "a.md", "trigger: one_off", "command: echo ran")
    await look(app)
    assert app.texts() == ["ran"]


@both
async def test_a_command_in_a_workspace_waits_for_approval_of_each_revision(app, project):
    path, command = project / ".wakeful/cron/a.md", f"echo {'long ' * 200}> /dev/null; pwd"
    save(path, "trigger: one_off", f"command: {command}")
    await look(app)
    assert command in app.texts()[0]
    assert await app.runs() == []
    await app.press("Allow its commands")
    await look(app)
    assert app.texts()[1:] == [str(project)]
    save(path, "every: 1h", "command: touch made")
    await look(app)
    assert "touch made" in app.texts()[2]
    await app.advance(hours=1)
    assert (await app.runs())[-1].status == "failed"
    assert not (project / "made").exists()


async def test_nobody_is_asked_where_commands_are_allowed(app, project):
    await app.configure(tools={"shell": "allow"})
    save(project / ".wakeful/cron/a.md", "trigger: one_off", "command: echo ran")
    await look(app)
    assert app.texts() == ["ran"]


async def test_a_file_in_a_workspace_cannot_work_elsewhere(app, project):
    save(project / ".wakeful/cron/a.md", "every: 1h", f"workspace: {project.parent}", body="Go")
    assert "line 3: workspace" in (await look(app))["a"].invalid


@both
async def test_jobs_are_paused_while_their_workspace_is_gone(app, project):
    save(project / ".wakeful/cron/a.md", *HOURLY)
    await look(app)
    away = project.rename(project.with_name("away"))
    await look(app)
    assert (await look(app))["a"].paused_reason == f"Its workspace {project} is gone."
    assert len(app.texts()) == 1
    away.rename(project)
    assert (await look(app))["a"].next_run_at
    await app.configure(scheduler={"workspaces": []})
    assert await look(app) == {}


async def test_a_job_that_names_a_workspace_stays_paused_until_that_is_back(app, cron, project):
    save(cron / "a.md", "every: 1h", f"workspace: {project}", body="Go")
    await look(app)
    project.rmdir()
    await app.advance(hours=1)
    assert "is gone" in (await look(app))["a"].paused_reason
    project.mkdir()
    assert (await look(app))["a"].next_run_at


@both
async def test_two_processes_that_look_at_once_make_one_run(app, cron):
    for word in ("One", "Two"):
        save(cron / "a.md", "trigger: one_off", f"say: {word}")
        await asyncio.gather(*(JobFileSync(app.scheduler).reconcile() for _ in range(3)))
        await app.advance(1)
    assert app.texts() == ["One", "Two"]


async def test_the_watcher_follows_saves_and_folders_that_come_later(app, tmp_path):
    async def says(text):
        return await until(lambda: Job.get_or_none(definition__contains=text))

    watching = asyncio.create_task(app.runtime.job_files.run())
    try:
        await app.configure(scheduler={"workspaces": [str(tmp_path / "project")]})
        path = save(tmp_path / "project/.wakeful/cron/a.md", "every: 1h", "say: first", age=0)
        job = await says("first")
        save(path, "every: 1h", "say: in place", age=0)
        await says("in place")
        shutil.rmtree(path.parent)
        save(path, "every: 1h", "say: replaced", age=0)
        assert (await says("replaced")).id == job.id
        path.unlink()
        await until(lambda: _is_gone(job))
    finally:
        await stop(watching)


async def _is_gone(job):
    return not await Job.exists(id=job.id)


async def test_files_of_one_text_keep_their_own_jobs_when_all_move(app, cron, project):
    names = ("water", "pills", "stretch")
    for name in names:
        save(cron / f"{name}.md", *HOURLY)
    before = await look(app)
    await app.jobs.pause("pills", app.owner)
    (project / ".wakeful").mkdir()
    cron.rename(project / ".wakeful/cron")
    after = await look(app)
    assert {name: (job.id, job.enabled) for name, job in after.items()} == {
        name: (before[name].id, name != "pills") for name in names
    }
    assert app.texts() == []


async def test_the_first_workspace_keeps_a_name_that_two_use(app, cron, tmp_path):
    first, second = (save(tmp_path / f"{one}/.wakeful/cron/tea.md", *HOURLY) for one in "ab")
    await app.configure(scheduler={"workspaces": [str(tmp_path / one) for one in "ab"]})
    assert (await look(app))["tea"].source == str(first)
    assert str(second) in app.texts()[0]
    assert str(first) in app.texts()[0]


async def test_a_provider_alone_means_its_configured_model_or_its_default(app, cron, model):
    await app.configure(providers={"idle": {"base_url": model.base_url("openai")}})
    for provider in ("fake", "idle", "anthropic"):
        when = "every: 1h" if provider == "fake" else "every: 9h"
        save(
            cron / f"{provider}.md", when, f"modelSelection: {{providerId: {provider}}}", body="Go."
        )
    jobs = await look(app)
    await app.advance(hours=1)
    assert [request.model for request in model.requests] == ["model"]
    assert "names no model of the provider idle" in jobs["idle"].invalid
    assert not jobs["anthropic"].invalid


@both
async def test_a_file_that_the_database_refuses_is_told_once_and_holds_up_no_other(app, cron):
    await refuse(app.db, "INSERT ON jobs", "NEW.name = 'refused'")
    deep = cron.parent.parent.joinpath(*["d" * 200] * 5)
    save(deep / ".wakeful/cron/deep.md", *HOURLY)
    await app.configure(scheduler={"workspaces": [str(deep)]})
    for name in ("good", "refused"):
        save(cron / f"{name}.md", *HOURLY)
    await look(app)
    assert list(await look(app)) == ["good"]
    (cron / "good.md").rename(cron / os.fsdecode(b"latin-\xe9.md"))
    assert await look(app) == {}
    assert sorted(text.rpartition(": ")[2] for text in app.texts()) == [
        "not this row.",
        "source is longer than 1,000 characters.",
        "source is not valid UTF-8.",
    ]
