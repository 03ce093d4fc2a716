"""`event send` and `event list`."""

from typing import Annotated

from typer import Argument, Option

from wakeful.core.home import Home
from wakeful.core.text import shorten
from wakeful.gateway.cli.output import AsJson, say, say_json, say_json_array, say_table
from wakeful.gateway.cli.reading import json_from
from wakeful.gateway.cli.stores import Limit, local_time, open_jobs
from wakeful.gateway.store import open_store
from wakeful.scheduler.events.service import MAX_PAYLOAD_BYTES, NewEvent
from wakeful.scheduler.views.json import event_view


async def send(
    event_type: Annotated[str, Argument(metavar="TYPE", help="Such as deploy.finished.")],
    event_id: Annotated[
        str | None, Option("--id", metavar="ID", help="An id that has been seen is ignored.")
    ] = None,
    data: Annotated[str, Option(metavar="JSON|@FILE|-", help="The payload.")] = "{}",
    source: Annotated[str, Option(metavar="NAME", help="Who sends it.")] = "cli",
    as_json: AsJson = False,
) -> None:
    payload = json_from(data, "--data", MAX_PAYLOAD_BYTES)
    fields = {"event_type": event_type, "source": source, "payload": payload}
    event = NewEvent.parse(fields if event_id is None else fields | {"event_id": event_id})
    async with open_jobs() as store:
        is_new = await store.scheduler.events.ingest(event)
    if as_json:
        say_json({"event_id": event.event_id, "duplicate": not is_new})
    else:
        say(f"Event {event.event_id} {'is stored' if is_new else 'was seen before: ignored'}.")


async def list_events(
    event_type: Annotated[str | None, Option("--type", metavar="TYPE", help="Only these.")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    async with open_store(Home.find()) as store:
        events = await store.scheduler.events.page(event_type=event_type, limit=limit)
        if as_json:
            say_json_array(map(event_view, events))
            return
        say_table(
            ("RECEIVED", "TYPE", "ID", "SOURCE", "PAYLOAD"),
            (
                (
                    local_time(store, one.received_at),
                    one.event_type,
                    one.event_id,
                    one.source,
                    shorten(one.payload_json, 60),
                )
                for one in events
            ),
            "There are no events yet.",
        )
