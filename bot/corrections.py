"""Moves the bot's stored times when Wakeful's time is corrected."""

from wakeful.bot.invites import LIFETIME
from wakeful.bot.tables import Arrival, Invite
from wakeful.scheduler.timekeeping.correction import Correction


async def correct_times(correction: Correction) -> None:
    first, last = correction.since + LIFETIME, correction.was + LIFETIME
    await correction.move(Invite.filter(expires_at__range=(first, last)), "expires_at")
    await correction.move_set(Arrival.all(), "received_at")
