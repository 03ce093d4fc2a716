"""Work that goes on while nobody watches, through the real process."""

from tests.support.homes import OWNER, write_home
from tests.support.models import call
from tests.support.site import FakeSite
from tests.support.waiting import release

FEED = "<rss><channel><title>News</title><item><title>Comet seen</title></item></channel></rss>"


async def message_with(telegram, words):
    while words not in (message := await telegram.next_message(OWNER, timeout=30)).text:
        pass
    return message


async def test_a_nightly_command_is_approved_once(wakeful, telegram, model, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "report").write_text("all green")
    nightly = {"kind": "cron", "expr": "0 3 * * *"}
    model.script(
        call(
            "CronAdd",
            name="nightly",
            command="cat report",
            workspace=str(project),
            schedule=nightly,
        ),
        "",
    )
    await wakeful.start()
    telegram.say(OWNER, "Check the project every night")
    telegram.press(OWNER, await message_with(telegram, "cat report"), "Allow")
    await message_with(telegram, "03:00")
    for _ in range(2):
        assert (await wakeful.cli("cron", "run", "nightly")).code == 0
        await message_with(telegram, "all green")
    assert sum("Allow this job" in text for text in telegram.texts(OWNER)) == 1


async def test_a_feed_briefing_and_a_price_watch(wakeful, telegram, model):
    async with FakeSite() as site:
        tools = {"allowed_private_hosts": [site.host]}
        write_home(wakeful.home, model=model, telegram=telegram, tools=tools)
        model.script(
            call(
                "CronAdd", name="news", prompt="Brief me", schedule={"kind": "one_shot", "in": "1s"}
            ),
            "",
            call("WebFetch", url=site.put(FEED, "/feed", "application/rss+xml")),
            lambda request: (
                "A comet!" if "## Comet seen" in request.tool_results[0] else "Nothing."
            ),
            lambda request: "Now 70." if "+70" in request.last_user_text else "No change.",
        )
        await wakeful.start()
        telegram.say(OWNER, "Brief me on the feed in a second")
        await message_with(telegram, "A comet!")

        watch = ("--every", "1s", "--prompt", "Cheaper?", "--check-url", site.put("90"))
        added = await wakeful.cli("cron", "add", "price", *watch)
        assert added.code == 0, added.err
        await site.wait_for(lambda: site.visits.count("/page") >= 3)
        assert len(model.requests) == 4
        site.put("70")
        await message_with(telegram, "Now 70.")
        assert (len(model.requests), model.rejections) == (5, [])


async def test_the_end_of_a_background_build_is_reported_unprompted(wakeful, telegram, model):
    build = "mkfifo go; cat go; echo 3 warnings"
    model.script(
        call("Bash", command=build, run_in_background=True),
        "Started.",
        lambda request: f"Built with {request.last_user_text.splitlines()[-1]}.",
    )
    await wakeful.start()
    telegram.say(OWNER, "Build it")
    telegram.press(
        OWNER, await message_with(telegram, "Run this command in the background"), "Allow"
    )
    await message_with(telegram, "Started.")
    await release(wakeful.home / "workspace/go")
    await message_with(telegram, "Built with 3 warnings.")
