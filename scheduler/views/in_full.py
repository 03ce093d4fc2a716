"""A job in words with nothing left out or shortened, for a person who is asked to allow it."""

from collections.abc import Iterator
from datetime import datetime

from wakeful.core.time.zones import zone_label
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.schedules.event import EventSchedule
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import describe_schedule, describe_state

_BODIES = {"command": "Runs this command", "prompt": "Asks the agent", "say": "Says"}
_SAID_ALREADY = {"name", "schedule", "timezone", "until", "max_runs", "deliver", "check", *_BODIES}
_SAID_ALREADY |= {"starts", "holidays", "region"}
_LABELS = {"tools": "May use", "workspace": "Works in", "nag": "Repeats until Done, every"}


def describe_in_full(job: Job, destination: str, now: datetime) -> str:
    """A field that has no wording here is listed under its own name, so a new one never hides.

    What the job does comes last and as it is written. In any other text a further line is
    indented, so that it cannot pass for a field.
    """
    spec = job.spec
    facts = [
        ("Name", job.name),
        ("When", f"{describe_schedule(job, now)} ({zone_label(job.zone)})"),
        *_conditions(spec),
        ("To", destination),
        *((f"Its {place.kind}", place.target) for place in spec.files_and_webhooks),
        *_other_fields(spec),
        *([] if job.enabled else [("State", describe_state(job, now))]),
    ]
    lines = [f"{label}: {text}".replace("\n", "\n    ") for label, text in facts]
    label = next(label for field, label in _BODIES.items() if getattr(spec, field))
    return "\n".join([*lines, f"{label}:", spec.body])


def _conditions(spec: JobSpec) -> Iterator[tuple[str, str]]:
    if isinstance(spec.schedule, EventSchedule) and spec.schedule.filters:
        yield "Only events where", _in_words(spec.schedule.filters)
    check = spec.check.model_dump(exclude_defaults=True) if spec.check else {}
    labels = {"command": "Only if this command succeeds", "url": "Only if this page has changed"}
    for field, value in check.items():
        yield labels.get(field, f"Its {field}"), _in_words(value)


def _other_fields(spec: JobSpec) -> Iterator[tuple[str, str]]:
    for field, value in spec.as_data().items():
        if field not in _SAID_ALREADY:
            yield _LABELS.get(field, field.replace("_", " ").capitalize()), _in_words(value)


def _in_words(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict():
            return " and ".join(f"{key} is {_in_words(item)}" for key, item in value.items())
        case list():
            return ", ".join(map(_in_words, value)) or "none"
    return str(value)
