"""What every part depends on, passed as one argument."""

from dataclasses import dataclass

from wakeful.core.clock import Clock
from wakeful.core.db.database import Database
from wakeful.core.home import Home
from wakeful.core.secrets import Secrets
from wakeful.core.users import People


@dataclass(frozen=True)
class Context:
    home: Home
    clock: Clock
    db: Database
    people: People
    secrets: Secrets
