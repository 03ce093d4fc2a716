import json
import shlex
import sys

import pytest

from wakeful.gateway.cli.cron import listings
from wakeful.scheduler.jobs.spec import JobSpec

HOURLY = ("--every", "1h", "--say", "hi")
NASTY = "[red]x[/] :smile: \x1b]0;title\x07 \x9b2J \u202e"


async def add(cli, options, name="job"):
    return (await cli("cron", "add", name, *shlex.split(options), "--json")).json


async def update(cli, options):
    return (await cli("cron", "update", "job", *shlex.split(options), "--json")).json


async def test_adding_prints_a_receipt_and_says_that_nothing_is_running(cli):
    done = await cli("cron", "add", "pills", "--cron", "0 9 * * *", "--say", "Take them")

    assert done.out.startswith("Scheduled: pills\n")
    assert "09:00" in done.out
    assert "Europe/Rome" in done.out
    assert "not running" in done.err


async def test_every_job_field_has_an_option(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.md").write_text("Review it")
    job = await add(
        cli,
        "--every 90m --prompt @task.md --tz asia/tokyo --deliver 1001,1002 --deliver file:a,b.md "
        "--notify on_failure --nag 5m --max-runs 4 --until 2099-01-01T00:00Z --delete-after-run "
        "--ready-by --mode concurrent --missed skip --max-retries 0 --timeout 2m --session cli "
        "--session-mode main --model fake/other --tools Read,Grep --workspace . --paused "
        "--check-url https://example.org/ --check-selector .price --starts 2098-01-01T00:00Z "
        "--holidays skip --region de-by --paused-until 2098-02-01T00:00Z",
    )

    assert {field: job[field] for field in JobSpec.model_fields} == {
        "name": "job",
        "schedule": {"kind": "interval", "every_ms": 5_400_000},
        "prompt": "Review it",
        "say": None,
        "command": None,
        "timezone": "Asia/Tokyo",
        "deliver": [1001, 1002, "file:a,b.md"],
        "notify": "on_failure",
        "nag": "5m",
        "max_runs": 4,
        "until": "2099-01-01T00:00:00Z",
        "delete_after_run": True,
        "ready_by": True,
        "mode": "concurrent",
        "missed": "skip",
        "max_retries": 0,
        "timeout_secs": 120,
        "session_id": "cli",
        "session_mode": "main",
        "model": "fake/other",
        "tools": ["Read", "Grep"],
        "workspace": str(tmp_path),
        "enabled": False,
        "starts": "2098-01-01T00:00:00Z",
        "holidays": "skip",
        "region": "DE-BY",
        "paused_until": "2098-02-01T00:00:00Z",
        "check": {"command": None, "url": "https://example.org/", "selector": ".price"},
    }


async def test_a_prompt_comes_from_standard_input(cli):
    done = await cli(*shlex.split("cron add a --in 5m --prompt - --json"), stdin="\ufeffa\r\nb")

    assert done.json["prompt"] == "a\nb"


async def test_an_update_changes_only_what_it_names(cli):
    before = await add(cli, "--cron '0 9 * * *' --say hi --nag 5m --tz Asia/Tokyo --once")
    after = await update(cli, "--prompt hello --reset nag --reset max-runs --name new")

    changed = {key: value for key, value in after.items() if value != before[key]}
    assert changed == {"name": "new", "say": None, "prompt": "hello", "nag": None, "max_runs": None}


async def test_part_of_an_event_schedule_or_a_check_can_be_changed(cli):
    await add(
        cli,
        "--on push --filter branch=main --filter branch=dev --debounce 2s --say hi "
        "--check-url https://example.org/",
    )
    job = await update(cli, "--cooldown 1m --debounce 0 --check-selector h1")

    assert job["schedule"] == {
        "kind": "event",
        "event_type": "push",
        "filters": {"branch": ["main", "dev"]},
        "debounce_ms": 0,
        "cooldown_ms": 60_000,
    }
    assert job["check"] == {"command": None, "url": "https://example.org/", "selector": "h1"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cron add a --say hi", "Say when"),
        ("cron add a --every 1h", "exactly one of prompt, say and command"),
        ("cron add a --every 1h --in 5m --say hi", "only one of"),
        ("cron add a --every soon --say hi", "not a duration"),
        ("cron add a --every 10ms --say hi", "1000"),
        ("cron add a --cron '*/90 * * * *' --say hi", "90"),
        ("cron add a --at 2001-01-01 --say hi", "in the past"),
        ("cron add a --in 1h --say hi --tz Europe/Roma", "'Europe/Rome'"),
        ("cron add a --in 1h --say hi --debounce 1s", "go with --on"),
        ("cron add a --on x --say hi --filter main", "PATH=VALUE"),
        ("cron add a --in 1h --prompt @nowhere.md", "no file nowhere.md"),
        ("cron add a --in 1h --say hi --max-runs many", "--max-runs"),
        ("cron add a --in 1h --say \udcff", "say"),
        ("cron add a --in 1h --say hi --workspace ~nobody-here/x", "no folder"),
        ("cron add a --evry 1h", "--every"),
        ("cron add", "NAME"),
        ("cron update a", "Say what to change"),
        ("cron update a --reset nagg", "'nag'"),
        ("cron show nothing", "no job “nothing”"),
        ("cron show \udcff", "UTF-8"),
        ("cron runs -l 0", "--limit"),
        ("cron lst", "'list'"),
        ("cron next '0 0 30 2 *'", "never"),
        ("event send x --data {", "not JSON"),
        ("lifecycle run reboot", "heartbeat"),
    ],
)
async def test_bad_input_gets_a_line_or_two_and_stores_nothing(cli, line, cause):
    done = await cli(*shlex.split(line))

    assert (done.code > 0, done.out) == (True, "")
    assert cause in done.err
    assert len(done.err.splitlines()) <= 2
    assert (await cli("cron", "list", "--json")).json == []


@pytest.mark.both_databases
async def test_pause_resume_and_remove(cli):
    job = await add(cli, shlex.join(HOURLY))

    await cli("cron", "pause", "job")
    assert "paused" in (await cli("cron", "list")).out
    await cli("cron", "resume", job["id"])
    assert (await cli("cron", "show", "job", "--json")).json == job
    await cli("cron", "remove", "job")
    assert "no jobs" in (await cli("cron", "list")).out


@pytest.mark.parametrize("in_terminal", [False, True])
async def test_text_is_never_markup_or_an_escape(cli, monkeypatch, in_terminal):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: in_terminal)
    await cli("cron", "add", NASTY, "--every", "1h", "--say", NASTY)

    for command in ("list", "show 1", "agenda", "run 1", "runs", "why 1", "export"):
        printed = (await cli("cron", *command.split())).out
        assert r"[red]x[/] :smile: \u001b]0;title\u0007 \u009b2J \u202e" in printed, command
    assert (await cli("cron", "list", "--json")).json[0]["say"] == NASTY


async def test_a_long_table_is_cut_short_and_json_is_not(cli, monkeypatch):
    monkeypatch.setattr(listings, "JOBS_IN_A_TABLE", 2)
    monkeypatch.setattr(listings, "_JOBS_A_PAGE", 2)
    for name in "abcde":
        await cli("cron", "add", name, *HOURLY)

    table = await cli("cron", "list")

    assert len(table.out.splitlines()) == 3
    assert "3 more jobs" in table.err
    assert [job["name"] for job in (await cli("cron", "list", "--json")).json] == list("abcde")
    assert len((await cli("cron", "list", "--json", "-l", 3)).json) == 3


async def test_job_files_are_listed_with_no_server(cli, home):
    (home / "cron").mkdir()
    (home / "cron/news.md").write_text("---\nschedule: 0 9 * * *\n---\nRead the news")
    (home / "cron/broken.md").write_text("---\nschedule: [\n---\nOops")

    listed = {job["name"]: job for job in (await cli("cron", "list", "--json")).json}
    assert listed["news"]["prompt"] == "Read the news"
    assert "line" in listed["broken"]["last_error"]

    for file in (home / "cron").iterdir():
        file.unlink()
    assert (await cli("cron", "list", "--json")).json == []


async def test_the_agenda_sums_up_a_frequent_job(cli):
    await add(cli, "--every 1d --say hi", "daily")
    await add(cli, "--every 1m --say hi", "often")

    rows = (await cli("cron", "agenda", "--days", 2)).out.splitlines()[1:]

    assert [row.split()[-1] for row in rows] == ["daily", "daily", "often"]
    counts = {one["job"]: one["count"] for one in (await cli("cron", "agenda", "--json")).json}
    assert counts == {"daily": 7, "often": 10_080}


async def test_an_export_goes_into_another_home(cli, home, tmp_path):
    job = await add(cli, "--cron '0 9 * * *' --say 'caffè ☕'")
    file = tmp_path / "jobs.json"
    file.write_text((await cli("cron", "export")).out, encoding="utf-8-sig", newline="\r\n")
    await cli("cron", "remove", "job")

    assert (await cli("cron", "import", file)).out == "Imported 1 job.\n"
    assert (await cli("cron", "show", "job", "--json")).json | {"id": job["id"]} == job


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"name": "a",}]', "line 1"),
        ("[" * 100_000, "nested too deeply"),
        (
            json.dumps(
                [{"name": "a", "say": "x", "schedule": {"kind": "event", "event_type": "e"}}, 1]
            ),
            "Job 2",
        ),
    ],
    ids=["comma", "nesting", "second job"],
)
async def test_a_bad_import_adds_nothing(cli, text, cause):
    assert cause in (await cli("cron", "import", "-", stdin=text)).err
    assert (await cli("cron", "list", "--json")).json == []


async def test_next_needs_no_home(cli, tmp_path):
    line = "cron next '30 2 * * *' --tz Europe/Rome --from 2027-03-27T12:00 -n 2 --json"

    done = await cli("--home", tmp_path / "none", *shlex.split(line))

    assert done.json == ["2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"]
    assert not (tmp_path / "none").exists()


async def test_an_event_is_stored_once(cli):
    send = ("event", "send", "deploy", "--id", "d1", "--data", '{"env": "prod"}')

    assert "stored" in (await cli(*send)).out
    assert "seen before" in (await cli(*send)).out
    (event,) = (await cli("event", "list", "--json")).json
    assert (event["event_id"], event["payload"]) == ("d1", {"env": "prod"})
    assert "deploy" in (await cli("event", "list")).out


async def test_a_listing_can_be_imported_though_it_holds_the_heartbeat(cli, tmp_path):
    job = await add(cli, "--every 1h --say hi")
    await cli("cron", "remove", "job")
    listing = [job | {"name": "__heartbeat__", "source": "HEARTBEAT.md"}, job]
    (tmp_path / "jobs.json").write_text(json.dumps(listing))
    await cli("cron", "import", str(tmp_path / "jobs.json"))
    assert "no run" in (await cli("cron", "why", "job", "--json")).json["explanation"]


async def test_a_receipt_says_when_a_job_holds_back(cli):
    options = "--notify on_failure --nag 1m --check-url https://example.org/"
    receipt = (await cli("cron", "add", "job", *HOURLY, *options.split())).out
    assert "Only if: https://example.org/ has changed\nSends nothing unless it fails." in receipt
    assert "Repeats" not in receipt
