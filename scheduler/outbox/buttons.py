"""Buttons under a message. One holds all that its press needs, so it works after a restart."""

from enum import StrEnum
from typing import NamedTuple


class Verb(StrEnum):
    UNDO = "undo"  # job, revision
    UNDO_ALL = "undo_all"  # bulk change
    MOVE_ONE_SHOTS = "move_one_shots"  # bulk change
    APPROVE = "approve"  # job, revision
    RUN = "run"  # job
    PAUSE = "pause"  # job
    RESUME = "resume"  # job
    DELETE = "delete"  # job
    SKIP = "skip"  # job, revision
    REGION = "region"  # person, and its code or nothing
    DONE = "done"  # run
    SNOOZE = "snooze"  # run, minutes
    CANCEL = "cancel"  # run
    ALLOW = "allow"  # approval
    ALLOW_TURN = "allow-turn"  # approval
    ALLOW_ALWAYS = "allow-always"  # approval
    ALLOW_NEXT_TIME = "allow-next"  # approval
    FORGET = "forget"  # allowance
    SHARE_WITH_INVITED = "share-invited"  # invitation, 1 or 0
    SHARE = "share"  # person, 1 or 0
    DENY = "deny"  # approval
    LIST_JOBS = "jobs"  # page
    OPEN_JOB = "job"  # job, page
    ON_CARD = "card"  # job, page, the verb to do or SHOW, and for a pause perhaps its end
    ASK_FIRST = "ask"  # job, page, the verb to confirm
    SHOW = "show"
    REMOVE_PERSON = "remove"  # person


class Button(NamedTuple):
    label: str
    data: str

    @property
    def verb(self) -> str:
        return self.data.partition(":")[0]


def button(label: str, verb: Verb, *parts: int | str) -> Button:
    return Button(label, ":".join(map(str, (verb, *parts))))


def reminder_buttons(run_id: int) -> list[Button]:
    return [
        button("Done", Verb.DONE, run_id),
        button("Snooze 10 min", Verb.SNOOZE, run_id, 10),
        button("Snooze 1 h", Verb.SNOOZE, run_id, 60),
    ]
