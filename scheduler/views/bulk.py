"""A change of many jobs as JSON, for HTTP and Python."""

from typing_extensions import TypedDict

from wakeful.scheduler.jobs.bulk import BulkResult
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.views.json import JobView


class BulkView(TypedDict):
    """`jobs` are those that were changed, and `text` is the receipt."""

    text: str
    jobs: list[JobView]
    undo_id: int | None


def bulk_view(scheduler: Scheduler, result: BulkResult) -> BulkView:
    return BulkView(
        text=scheduler.receipts.for_bulk(result).text,
        jobs=[scheduler.view_job(job) for job in result.jobs],
        undo_id=result.undo_id,
    )
