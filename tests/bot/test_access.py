import pytest

from tests.support.homes import MEMBER, OWNER, STRANGER
from tests.support.models import call
from tests.support.waiting import until
from wakeful.bot.invites import LIFETIME, create_owner_link
from wakeful.scheduler.tables import Delivery, Job

NOBODY = {"telegram_": {"allowed_user_ids": []}}
GUEST = 3003


def opening(link):
    """What Telegram sends for someone who opens the link."""
    return f"/start {link.rpartition('?start=')[2]}"


def stored(app):
    return b"".join(path.read_bytes() for path in app.home.glob("wakeful.db*"))


@pytest.mark.parametrize(("settings", "user"), [({}, STRANGER), (NOBODY, OWNER)])
async def test_a_stranger_causes_nothing_but_one_line_an_hour(chat, app, telegram, model, user):
    job = await app.add("pills", app.actor(0), every=86400, say="pills")
    line = await chat.ask("zebra crossing", user)
    telegram.edit(telegram.say(user, "/delete pills"), "/remind in 1h zebra")
    telegram.send_document(user, "zebra.txt", b"a")
    telegram.press(user, line, data=f"delete:{job.id}")
    await telegram.all_confirmed()
    assert f"Your id is {user}." in line.text
    assert (len(telegram.sent), model.requests, telegram.calls_to("getFile")) == (1, [], [])
    assert await Job.exists(id=job.id)
    assert b"zebra" not in stored(app)
    app.clock.advance(hours=1)
    assert (await chat.ask("again", user)).text == line.text


async def test_a_member_cannot_find_the_owners_job_by_any_road(chat, app, model):
    job = await app.add("private", every=86400, say="x")
    for command in ("run", "pause", "resume", "delete", "why", "runs"):
        answer = await chat.ask(f"/{command} {job.id}", MEMBER)
        assert answer.text.startswith("Not found"), command
    for data in ("delete:{}", "undo:{}:1", "job:{}:0", "card:{}:0:ask", "card:{}:0:pause"):
        toast = await chat.press(answer, user=MEMBER, data=data.format(job.id))
        assert toast.startswith("Not found"), data
    model.script(call("CronRemove", name=str(job.id)), "No.")
    await chat.ask("remove it", MEMBER)
    assert "Not found" in model.requests[1].tool_results[0]
    assert (await Job.get(id=job.id)).revision == 1


@pytest.mark.parametrize("data", ["x", "jobs:-1", "done:" + "9" * 30, "remove:0", "card:1:0:"])
async def test_a_button_that_makes_no_sense_gets_a_line(chat, data):
    toast = await chat.press(await chat.ask("/help"), data=data)
    assert toast
    assert "went wrong" not in toast


@pytest.mark.both_databases
@pytest.mark.parametrize("settings", [NOBODY])
async def test_the_first_to_open_the_link_becomes_the_owner(chat, app):
    link = await app.runtime.bot.owner_link()
    spare = await create_owner_link(app.scheduler.context, "wakeful_test_bot")
    assert link.startswith("https://t.me/wakeful_test_bot?start=")
    assert "owner" in (await chat.ask(opening(link), GUEST)).text
    assert await until(lambda: app.people.owner.name) == f"User {GUEST}"
    assert str(GUEST) in (app.home / "agent.toml").read_text()
    for user, used in ((STRANGER, link), (MEMBER, spare)):
        assert "has been used" in (await chat.ask(opening(used), user)).text
    assert (app.people.allowed_ids, await app.runtime.bot.owner_link()) == ([GUEST], None)


async def test_an_invite_admits_one_person_until_they_are_removed(chat, app, telegram):
    start = opening((await chat.ask("/invite")).text)
    assert start.split()[1].encode() not in stored(app)
    assert "I'm Wakeful" in (await chat.ask(start, GUEST)).text
    assert "has joined" in (await telegram.next_message(OWNER)).text
    assert "has been used" in (await chat.ask(start, STRANGER)).text
    receipt = await chat.ask("/remind every day at 8 pills", GUEST)
    assert "Only the owner" in (await chat.ask("/invite", GUEST)).text
    assert "Only the owner" in await chat.press(receipt, user=GUEST, data=f"remove:{GUEST}")

    people = await chat.ask("/users")
    assert list(people.buttons) == [f"Remove User {GUEST}", f"Share with User {GUEST}"]
    await chat.press(people, f"Remove User {GUEST}")
    assert "private" in (await chat.ask("/jobs", GUEST)).text
    await until(lambda: Job.exists(name="pills", enabled=False))


async def test_an_invite_expires(chat, app):
    start = opening((await chat.ask("/invite")).text)
    await until(lambda: Delivery.exists(status="sent"))
    app.clock.advance(LIFETIME.total_seconds())
    assert "expired" in (await chat.ask(start, GUEST)).text
    assert app.people.find(GUEST) is None


async def test_what_was_refused_before_start_goes_out_after_it(chat, app, telegram):
    telegram.add_user(OWNER, started=False)
    await app.add("pills", in_="1m", say="pills")
    app.clock.advance(60)

    async def refused_with_its_notice():
        return await Delivery.filter(status="failed").count() == 2

    await until(refused_with_its_notice)
    telegram.chats[OWNER].refusal = None
    await chat.ask("/start")
    await chat.pass_time(lambda: telegram.sent[1:])
    assert [text[:5] for text in telegram.texts(OWNER)] == ["pills", "Hi, I"]


async def test_a_command_for_another_bot_is_passed_over(chat, app, telegram):
    group = telegram.add_group()
    receipt = await chat.ask("/remind every day at 8 trash", chat_id=group, mention=True)
    telegram.say(OWNER, "/delete@other_bot trash", chat_id=group, reply_to=receipt)
    assert "trash: next" in (await chat.ask("/jobs", chat_id=group, mention=True)).text


@pytest.mark.parametrize(
    ("as_channel", "people", "cause"),
    [
        (False, {"creator": MEMBER}, "anonymous admin"),
        (True, {"creator": STRANGER, "members": [OWNER]}, "as a channel"),
    ],
)
async def test_who_writes_anonymously_is_told_why_once_an_hour(
    chat, app, telegram, model, as_channel, people, cause
):
    group = telegram.add_group(topics=[77], **people)
    how = {"as_channel": as_channel, "thread_id": 77}
    for _ in range(2):
        telegram.say_anonymously(group, "/jobs", mention=True, **how)
        telegram.say_anonymously(group, "again", mention=True, **how)
        line = await telegram.next_message(group)
        await telegram.all_confirmed()
        assert (cause in line.text, line.thread_id) == (True, 77)
        app.clock.advance(hours=1)
    assert (len(telegram.sent), model.requests) == (2, [])


async def test_other_anonymous_messages_get_no_answer(chat, telegram):
    ours, theirs = telegram.add_group(), telegram.add_group(-1005, creator=STRANGER)
    telegram.say_anonymously(ours, "among ourselves")
    telegram.say_anonymously(
        ours, "a post", mention=True, as_channel=True, is_automatic_forward=True
    )
    telegram.say_anonymously(theirs, "hello", mention=True)
    await telegram.wait_for(lambda: any(one.status for one in telegram.calls_to("getChatMember")))
    await chat.ask("hello")
    assert [sent.chat_id for sent in telegram.sent] == [OWNER]


async def test_a_group_that_has_used_the_bot_is_told_though_its_admins_are_hidden(chat, telegram):
    group = telegram.add_group(creator=None)
    await chat.ask("hello", MEMBER, mention=True, chat_id=group)
    telegram.say_anonymously(group, "hello", mention=True)
    assert "anonymous admin" in (await telegram.next_message(group)).text


@pytest.mark.parametrize("answer", [None, "No", "Yes, share them", "Yes, once they have joined"])
async def test_a_newcomer_gets_what_was_set_up_before_only_if_the_owner_says_so(
    chat, app, telegram, answer
):
    (app.home / "BOOT.md").write_text("Say awake")
    earlier = await app.add("earlier", say="x", in_="1d", deliver="all")
    offer = await chat.ask("/invite")
    start = opening(offer.text)
    if answer in ("No", "Yes, share them"):
        await chat.press(offer, answer)
    await chat.ask(start, GUEST)
    if answer == "Yes, once they have joined":
        await chat.press(offer, "Yes, share them")
    chat.pause()
    later = await app.add("later", say="x", in_="1d", deliver="all")

    async def reaches_the_guest(run):
        sent = await until(lambda: app.scheduler.outbox.of_runs([run.id]))
        return f"chat:{GUEST}" in [one.destination for one in sent]

    runs = [await app.scheduler.runs.start(job) for job in (earlier, later)]
    runs.append(await app.runtime.lifecycle.run_now("boot"))
    is_shared = answer not in (None, "No")
    assert [await reaches_the_guest(run) for run in runs] == [is_shared, True, is_shared]


async def test_someone_who_was_invited_before_there_was_a_question_gets_it_all(app):
    await app.people.update(GUEST, invited=True)
    assert GUEST in app.people.everyone()
