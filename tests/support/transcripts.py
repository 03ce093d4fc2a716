"""Earlier turns of the owner's chat, as the first release stored them."""

import json

from wakeful.agent.tables import Entry


async def store(app, *entries, run_id=9000):
    """Add an earlier turn as (role, text, details), with the details in their stored form."""
    common = {"session": "chat:1001", "run_id": run_id, "created_at": app.clock.now()}
    async with app.db.transaction():
        await app.db.insert(
            [
                Entry(role=role, text=text, details_json=json.dumps(details), **common)
                for role, text, details in entries
            ]
        )


def calls(*ids, arguments="{}", provider_data=None):
    call = {"name": "CronList", "arguments": arguments}
    call |= {"provider_data": provider_data} if provider_data else {}
    return "assistant", "", {"tool_calls": [{"id": one, **call} for one in ids]}


def result(call_id, text="None."):
    return "tool", text, {"tool_call_id": call_id, "tool": "CronList", "is_error": False}
