"""What only a real process can show: signals, a terminal, a server beside it, and imports."""

import asyncio
import json
import re
import signal

import pytest

from tests.support.homes import OWNER, write_home
from tests.support.models import call, hang
from tests.support.process import READY
from tests.support.terminal import in_terminal
from tests.support.waiting import until

CTRL_C = "\x03"
KEY = "sk-ant-the-right-key"
BOTFATHER = "Done!\n\nUse this token to access the HTTP API:\n{}\nKeep your token secure"


@pytest.mark.sqlite_only
async def test_a_server_acts_on_commands_at_once_and_admits_no_second(wakeful, model, telegram):
    model.script("Hello there")
    await wakeful.start()

    await wakeful.cli("cron", "add", "soon", "--in", "100ms", "--say", "Stretch")
    await until(lambda: any("Stretch" in text for text in telegram.texts(OWNER)), timeout=3)
    chat, second = await asyncio.gather(wakeful.cli("chat", "hi"), wakeful.cli())

    assert (chat.out, chat.err) == ("Hello there\n", "")
    assert second.code == 1
    assert second.err.startswith("Error: Another Wakeful is using")
    assert await wakeful.stop() == 0
    assert wakeful.output.startswith(f"Home: {wakeful.home}\n")
    logged = [json.loads(line) for line in wakeful.output.splitlines() if line.startswith("{")]
    assert "soon" in [line.get("job") for line in logged]


@pytest.mark.parametrize(
    ("how", "after"),
    [(signal.SIGINT, "typer"), (signal.SIGTERM, "Home: ")],
    ids=["imports", "store"],
)
async def test_a_signal_during_start_up_is_a_clean_stop(wakeful, how, after):
    wakeful.env["PYTHONPROFILEIMPORTTIME"] = "1"
    await wakeful.start(wait=False)
    await until(lambda: after in wakeful.output, timeout=30)

    assert await wakeful.stop(how) == 0
    assert "Traceback" not in wakeful.output


async def test_the_first_start_in_a_terminal_sets_everything_up(wakeful, model, telegram):
    model.key = KEY
    write_home(
        wakeful.home,
        timezone=None,
        telegram_={"api_url": telegram.url, "allowed_user_ids": []},
        providers={"anthropic": {"base_url": model.base_url("anthropic")}},
    )
    async with in_terminal(wakeful) as terminal:
        await terminal.answer("BotFather (hidden", "123456:a-wrong-token")
        await terminal.answer("BotFather (hidden", BOTFATHER.format(telegram.token), end="")
        await terminal.expect("The bot is @")
        await terminal.answer("Gemini (hidden", "sk-ant-a-wrong-key")
        await terminal.answer("Gemini (hidden", KEY)
        await terminal.answer("time zone (Enter", "Tokio City")
        await terminal.answer("time zone (Enter", "tokyo")
        await terminal.expect(READY)
        link = await until(lambda: re.search(r"t\.me/\w+\?start=(\S+)\s", terminal.screen))
        telegram.say(OWNER, f"/start {link[1]}")
        await until(lambda: f"[{OWNER}]" in (wakeful.home / "agent.toml").read_text())
        await terminal.answer("t.me/", CTRL_C, end="")

        assert await terminal.exit_code() == 0
    saved = (wakeful.home / ".env").read_text()
    assert saved == f"TELEGRAM_BOT_TOKEN='{telegram.token}'\nANTHROPIC_API_KEY='{KEY}'\n"
    assert "Time zone: Asia/Tokyo" in terminal.screen
    assert not re.search(f"{telegram.token}|sk-ant|a-wrong-", terminal.screen)


async def test_init_can_skip_every_question_and_prints_the_owner_link(wakeful, telegram):
    write_home(wakeful.home, telegram=telegram, timezone=None, telegram_={"allowed_user_ids": []})
    before = (wakeful.home / ".env").read_text()

    async with in_terminal(wakeful, "init") as terminal:
        for question in ("keeps the one you have", "Gemini (hidden", "time zone (Enter"):
            await terminal.answer(question, "")
        await terminal.expect("?start=")

        assert await terminal.exit_code() == 0
    assert (wakeful.home / ".env").read_text() == before


async def test_a_conversation_asks_for_approval_and_ctrl_c_cancels(wakeful, model):
    model.script(call("Bash", command="echo $((6 * 7))"), "It is done.", hang())

    async with in_terminal(wakeful, "chat") as terminal:
        await terminal.answer("> ", "work it out")
        await terminal.answer("Allow? [y/N]", "y")
        await terminal.expect("It is done.")
        await terminal.answer("> ", "and now?")
        await model.wait_for_requests(3)
        await terminal.answer("and now?", CTRL_C, end="")
        await terminal.expect("is cancelled")

        assert await terminal.exit_code() == 130
    assert "42" in model.requests[1].messages[-1].text


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", "pydantic tortoise rich asyncio"),
        ("cron list", "telegram httpx fastapi uvicorn structlog rich yaml wakeful.agent.agent"),
        ("serve --help", "openai anthropic mcp pygments rich.console"),
    ],
)
async def test_a_command_loads_only_what_it_needs(wakeful, database_url, command, unwanted):
    wakeful.env["PYTHONVERBOSE"] = "1"

    loaded = set(re.findall(r"(?m)^import '(\S+)'", (await wakeful.cli(*command.split())).err))

    assert "typer" in loaded
    assert loaded & set(unwanted.split()) == set()
