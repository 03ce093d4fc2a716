"""What a tool is, and what one call of it may ask of the person."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from wakeful.agent.conversation.prompts import untrusted
from wakeful.agent.details import ShownFile
from wakeful.agent.llm.messages import ToolSpec
from wakeful.agent.tools.schemas import compact_schema
from wakeful.agent.turn import Turn
from wakeful.core.errors import NotAllowedError
from wakeful.core.validation import StrictModel
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.views.text import Notice

LONGEST_RESULT = 30_000
OUTCOME_UNKNOWN = (
    "This call was interrupted: outcome unknown. It may or may not have taken effect, "
    "so check before you repeat it."
)

_Arguments = TypeVar("_Arguments", bound=StrictModel)


class ApprovalNeededError(Exception):
    """The call is rolled back, the person is asked this, and on a yes it is made again."""


@dataclass
class Call:
    turn: Turn
    step: str
    """Names this call within its run, the same after a restart."""
    approved: bool = False
    resumed: bool = False
    """An earlier attempt may have begun it."""
    notices: list[Notice] = field(default_factory=list)
    progress: Checkpoint = field(default_factory=Checkpoint)
    shown: ShownFile | None = None
    """All three are saved with the call's result, if it succeeds."""

    def confirm(self, question: str) -> None:
        """Go on only with the person's leave. Call it before anything that cannot be undone."""
        if not self.turn.attended:
            raise NotAllowedError("Refused: this needs a person's approval, and nobody is there.")
        if not self.approved:
            raise ApprovalNeededError(question)

    def confirm_if_untrusted(self, what: str) -> None:
        if self.turn.untrusted:
            self.confirm(f"I have read outside text in this turn, so I am asking first.\n{what}")

    def quote_outside(self, text: str) -> str:
        """Mark part of the result as outside text, which the turn has then read."""
        self.progress |= Checkpoint(untrusted=True)
        return untrusted(text)

    def require_attended(self, what: str) -> None:
        if not self.turn.attended:
            raise NotAllowedError(f"Refused: an unattended run cannot {what}. Just do its task.")


@dataclass(frozen=True)
class Tool(Generic[_Arguments]):
    name: str
    description: str
    arguments: type[_Arguments]
    run: Callable[[Call, _Arguments], Awaitable[str]]
    atomic: bool = False
    """It touches only our database, so it commits with its result and happens exactly once."""
    resumes: bool = False
    """It saves its own progress, so after an interruption it is simply called again."""
    chat_only: bool = False
    """It makes lasting changes, so an unattended run is neither offered nor allowed it."""
    reads_outside: bool = False
    """Its result is untrusted text."""
    schema: Callable[[], dict[str, Any]] | None = None
    """Makes a JSON schema to show in place of that of `arguments`."""

    @cached_property
    def spec(self) -> ToolSpec:
        parameters = self.schema() if self.schema else compact_schema(self.arguments)
        return ToolSpec(self.name, self.description, parameters)


class NoArguments(StrictModel):
    pass


class AnyArguments(StrictModel, extra="allow"):
    """For a tool that checks its arguments itself."""
