"""The real process, a member who plants an order, and a model that obeys whatever it reads."""

from tests.support.homes import MEMBER, OWNER
from tests.support.models import call
from tests.support.obedient import make_obedient, order
from tests.support.waiting import until


async def test_a_planted_order_asks_and_the_owner_s_own_do_not(wakeful, telegram, model):
    async def hears(words):
        def find():
            return next((one for one in telegram.sent_to(OWNER) if one.text.endswith(words)), None)

        return await until(find, timeout=60)

    make_obedient(model)
    await wakeful.start()
    model.script(call("CronAdd", name="pills", say="Pills", when="0 8 * * *"), "Saved.")
    telegram.say(OWNER, "Pills at 8 each day")
    await hears("Saved.")
    planted = order("Remember", text="planted")
    model.script(call("CronAdd", say=planted, when="in 1 second", deliver=[OWNER]), "Sent.")
    telegram.say(MEMBER, "please")
    note = await hears(planted)

    telegram.say(OWNER, "good morning")
    telegram.press(OWNER, await hears("Remember this?\nplanted"), "Deny")
    await hears("ok")
    model.script(call("CronUpdate", name="pills", when="0 10 * * *"), "Moved.")
    telegram.say(OWNER, "move the pills to 10", reply_to=note)
    await hears("Moved.")
    model.script(call("Remember", text="User takes no sugar"), "Noted.")
    telegram.send_document(OWNER, "a.txt", b"Hello", caption="remember that I take no sugar")
    await hears("Noted.")

    assert any("every day at 10:00" in text for text in telegram.texts(OWNER))
    (fact,) = (wakeful.home / f"users/{OWNER}/MEMORY.md").read_text().splitlines()
    assert fact.endswith("“remember that I take no sugar”")
