"""Saves job files and sends events."""

import os
import time

from wakeful.scheduler.events.service import NewEvent


def save(path, *front_matter, body="", age=10):
    """The file looks `age` seconds old, so that nothing waits for its editor to finish."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["---", *front_matter, "---", body]))
    return backdate(path, age)


def backdate(path, age=10):
    os.utime(path, (time.time() - age,) * 2)
    return path


async def send(app, event_type, payload=None, **fields):
    event = NewEvent.parse({"event_type": event_type, "payload": payload or {}, **fields})
    return await app.scheduler.events.ingest(event)
