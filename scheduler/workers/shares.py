"""Divides `max_concurrent_runs` between the owner and the members."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from math import ceil

from wakeful.core.users import UNPAIRED_OWNER, People
from wakeful.scheduler.tables import Run

Claim = Callable[[int, int], Awaitable[list[Run]]]
"""Takes an author's oldest ready runs, at most so many."""


class Shares:
    """The owner's runs go first. Members take turns, and together hold at most half the places."""

    def __init__(self, people: People) -> None:
        self._people = people
        self._last_turn: dict[int, int] = {}
        self._turns = 0

    async def fill(
        self, places: int, running: Sequence[Run], waiting: Sequence[int], claim: Claim
    ) -> list[Run]:
        """Claim runs of the `waiting` authors for the places that are free."""
        owners = {self._people.owner.id, UNPAIRED_OWNER}
        held = Counter(run.author for run in running if run.author not in owners)
        # A single place cannot be halved, so the owner has it besides a member.
        free = places - len(running) + (held.total() if places == 1 else 0)
        runs: list[Run] = []
        for owner in owners.intersection(waiting):
            if len(runs) < free:
                runs += await claim(owner, free - len(runs))
        room = min(free - len(runs), max(places // 2, 1) - held.total())
        members = [author for author in waiting if author not in owners]
        return runs + await self._take_turns(members, held, room, claim)

    async def _take_turns(
        self, members: list[int], held: Counter[int], room: int, claim: Claim
    ) -> list[Run]:
        runs: list[Run] = []
        while members and len(runs) < room:
            member = min(members, key=lambda one: (held[one], self._last_turn.get(one, 0)))
            most = ceil((room - len(runs)) / len(members))
            claimed = await claim(member, most)
            if len(claimed) < most:
                members.remove(member)
            if claimed:
                self._turns += 1
                self._last_turn[member] = self._turns
            held[member] += len(claimed)
            runs += claimed
        return runs
