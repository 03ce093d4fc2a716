"""What becomes of a job's messages when they wait long for a chat, as in an outage.

Once they are overdue, fresh messages pass them (see `READY_DELIVERIES`), and the newest stands for
all that have its text. Files and webhooks are read by programs, and get every result in order.
"""

from datetime import datetime, timedelta

from wakeful.core.db.database import Database
from wakeful.scheduler import queries
from wakeful.scheduler.tables import Delivery

PATIENCE = timedelta(minutes=1)
"""A message that has waited longer is overdue."""


def is_overdue(delivery: Delivery, now: datetime) -> bool:
    return now - delivery.waits_since > PATIENCE


async def merge_with_alike(db: Database, delivery: Delivery, now: datetime) -> bool:
    """Merge the job's waiting messages that have this one's text, and say whether that was done."""
    is_plain_result = not (delivery.file or delivery.is_repeat or delivery.parts_sent)
    if not (delivery.job_id and delivery.destination.chat and is_plain_result):
        return False
    which = {"job_id": delivery.job_id, "lane": delivery.lane, "text": delivery.text, "now": now}
    alike = await db.rows(Delivery, queries.ALIKE_DELIVERIES, **which)
    if len(alike) < 2 or not any(is_overdue(one, now) for one in alike):
        return False
    *earlier, newest = alike
    newest.missed = len(earlier) + sum(one.missed or 0 for one in alike)
    newest.missed_since = min(one.waits_since for one in alike)
    async with db.transaction():
        await db.query(queries.MERGE_DELIVERIES, ids=[one.id for one in earlier], now=now)
        await db.save([newest], "missed", "missed_since")
    return True
