"""Jobs that follow one another: what a run's event holds, who hears it, and where that ends."""

from collections.abc import Iterator, Sequence
from typing import Any

from wakeful.scheduler.events.filters import passes, type_patterns
from wakeful.scheduler.runs.request import Chain
from wakeful.scheduler.tables import Job, Run, Status

LONGEST_CHAIN = 10
MOST_FOLLOWERS = 100
"""Runs in all the branches of a chain, not counting the first and those that it starts itself."""
SUCCEEDED, FAILED = f"job.{Status.SUCCEEDED}", f"job.{Status.FAILED}"
PAYLOAD_KEYS = ("job", "job_id", "run_id", "status", "has_output", "output", "error")
_NAMING_KEYS = ("job", "job_id")


def event_id_of(run_id: int) -> str:
    return f"wakeful-run-{run_id}"


def payload_of(run: Run) -> dict[str, Any]:
    return {
        "job": run.job_name,
        "job_id": run.job_id,
        "run_id": run.id,
        "status": run.status,
        "has_output": bool(run.summary),
        "output": run.summary or "",
        "error": run.reason if run.status == Status.FAILED else None,
    }


def chain_through(run: Run) -> Chain:
    before = run.request.chain or Chain(first_run=run.id, job_ids=())
    return Chain(first_run=before.first_run, job_ids=(*before.job_ids, run.job_id))


def may_join(job: Job, chain: Chain) -> bool:
    """A job runs twice in a chain only if it names whom it follows, which makes a loop meant."""
    return job.id not in chain.job_ids or bool(_followed_by(job))


def passing_on(run: Run, listeners: Sequence[Job]) -> Iterator[Job]:
    """The listeners whose results may repeat this run's answer, at any remove."""
    unreached = [job for job in listeners if job.readable_spec and not job.spec.say]
    events = [(SUCCEEDED, run.job_name, run.job_id)]
    while events:
        event_type, name, job_id = events.pop()
        for job in [one for one in unreached if one.event_type in type_patterns(event_type)]:
            if passes(_followed_by(job), {"job": name, "job_id": job_id}):
                unreached.remove(job)
                # A command's failure quotes its output.
                sent = (SUCCEEDED, FAILED) if job.spec.command else (SUCCEEDED,)
                events.extend((one, job.name, job.id) for one in sent)
                yield job


def _followed_by(job: Job) -> dict[str, Any]:
    filters = job.spec.events.filters if job.spec.events else {}
    return {key: filters[key] for key in _NAMING_KEYS if key in filters}
