"""Tells what follows the person's own message from what outside text may have asked for."""

from wakeful.agent.trust.addresses import addresses_in
from wakeful.agent.trust.marks import is_taken_from, repeats
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.scheduler.jobs.service import Change


def may_be_second_hand(text: str, turn: Turn) -> bool:
    """Whether it draws on the outside text in the turn's history."""
    heard, said = turn.second_hand, turn.request.action.body
    is_repeated = repeats(text, heard) and text.casefold() not in said.casefold()
    return is_repeated or is_taken_from(text, heard, rather_than=said)


def adds_address(text: str, turn: Turn) -> bool:
    """A later turn could fetch it as one that it had read."""
    return not addresses_in(text) <= addresses_in(turn.request.action.body)


def is_own_reminder(change: Change, turn: Turn) -> bool:
    """Outside text in the history need not hold up a new, plain reminder for this chat."""
    if change.kind != "created" or is_untrusted(turn.run):
        return False
    spec = change.job.spec
    if not spec.is_instant or spec.deliver not in (None, "origin") or spec.session_id:
        return False
    texts = (spec.name, spec.body)
    return not any(may_be_second_hand(text, turn) or adds_address(text, turn) for text in texts)
