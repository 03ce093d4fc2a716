"""Finds the entries, and the lines of memory files, that best fit a question.

A term counts for less the more often it is found. So "passport" outweighs "what is my", in any
language and with no list of common words.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from heapq import nlargest
from typing import Any

from wakeful.agent.recall.terms import LONGEST_INDEXED, fold, index_terms
from wakeful.agent.tables import Entry, Role
from wakeful.core.db.database import Database
from wakeful.core.db.query import Query
from wakeful.core.text import cut_middle
from wakeful.scheduler.addresses import SessionId, SessionKind

SEARCHED_KINDS = (SessionKind.CHAT.value, SessionKind.WEB.value, SessionKind.CLI.value)
_SEARCHED_ROLES = (Role.USER, Role.ASSISTANT, Role.NOTE)
_MOST_SHOWN = 30
_CANDIDATES = 300
_MOST_HITS_OF_A_TERM = 2000
_EXCERPT_CHARS = 700
_STEP_CHARS = 150
_PASSAGE = re.compile(r".{1,500}\S{0,100}")

_READABLE = "session {sessions:in} AND coalesce(run_id, 0) <> {run_id}"
_LATEST = Query(f"""
    SELECT id FROM entries WHERE terms IS NOT NULL AND {_READABLE}
    ORDER BY id DESC LIMIT {_CANDIDATES}""")
_WITH_TERM_ON_SQLITE = Query(f"""
    SELECT id FROM entry_index CROSS JOIN entries ON id = entry_index.rowid
    WHERE entry_index MATCH '"' || {{term}} || '"*' AND {_READABLE}
    ORDER BY entry_index.rowid DESC LIMIT {_MOST_HITS_OF_A_TERM}""")
# PostgreSQL takes an entry's vector for cheap, and left to itself would make that of every one.
_USE_THE_INDEX = Query("SET LOCAL enable_seqscan = off")
_WITH_TERM_ON_POSTGRES = Query(f"""
    WITH hits AS MATERIALIZED (
        SELECT id, session, run_id FROM entries WHERE terms IS NOT NULL
          AND array_to_tsvector(string_to_array(terms, ' ')) @@ ({{term}} || ':*')::tsquery)
    SELECT id FROM hits WHERE {_READABLE} ORDER BY id DESC LIMIT {_MOST_HITS_OF_A_TERM}""")


def terms_of_entry(session: SessionId, role: Role, text: str) -> str | None:
    """None for what is never searched, which then costs the index nothing."""
    is_searched = text and role in _SEARCHED_ROLES and session.kind in SEARCHED_KINDS
    return index_terms(text) if is_searched else None


async def find_entries(
    db: Database, terms: Sequence[str], sessions: Collection[str], *, not_of_run: int
) -> list[Entry]:
    """In the order in which they were said, each text once. With no terms, the latest."""
    where = {"sessions": sessions, "run_id": not_of_run}
    found = [await _with_term(db, term=term, **where) for term in terms]
    hits = ([row["id"] for row in rows] for rows in found or [await db.query(_LATEST, **where)])
    best = _best(hits, _CANDIDATES)
    entries = {entry.id: entry for entry in await Entry.filter(id__in=best)}
    by_text: dict[str, Entry] = {}
    for entry in filter(None, map(entries.get, best)):
        by_text.setdefault(entry.text, entry)
    return sorted(list(by_text.values())[:_MOST_SHOWN], key=lambda entry: entry.id)


def find_passages(text: str, terms: Sequence[str]) -> list[str]:
    """Lines, or parts of long ones, in their order. With no terms, the last."""
    passages = [found[0] for found in _PASSAGE.finditer(text)]
    return [passages[at] for at in sorted(_best_of(passages, terms, _MOST_SHOWN))]


def excerpt(text: str, terms: Sequence[str]) -> str:
    """Of a long text, the stretch that fits best."""
    if len(text) <= _EXCERPT_CHARS or not terms:
        return cut_middle(text, _EXCERPT_CHARS)
    # Each overlaps the next, so that a term comes with what stands around it.
    starts = range(0, min(len(text), LONGEST_INDEXED), _STEP_CHARS)
    middles = [text[start : start + 2 * _STEP_CHARS] for start in reversed(starts)]
    best = next((starts[-1 - at] for at in _best_of(middles, terms, 1)), 0)
    start = max(best - _STEP_CHARS, 0)
    end = start + _EXCERPT_CHARS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


async def _with_term(db: Database, **values: object) -> Sequence[Mapping[str, Any]]:
    if db.backend.name == "sqlite":
        return await db.query(_WITH_TERM_ON_SQLITE, **values)
    async with db.transaction():
        await db.query(_USE_THE_INDEX)
        return await db.query(_WITH_TERM_ON_POSTGRES, **values)


def _best_of(texts: Sequence[str], terms: Sequence[str], most: int) -> list[int]:
    folded = [fold(text) for text in texts]
    hits = ([at for at, text in enumerate(folded) if term in text] for term in terms or [""])
    return _best(hits, most)


def _best(hits_by_term: Iterable[Sequence[int]], most: int) -> list[int]:
    """The best first, and of equals the later."""
    scores: defaultdict[int, float] = defaultdict(float)
    for hits in hits_by_term:
        for hit in hits:
            scores[hit] += 1 / len(hits)
    return nlargest(most, scores, key=lambda hit: (scores[hit], hit))
