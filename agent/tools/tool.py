"""What a tool is, and what one call of it may ask of the person."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import (
    Any,
    Generic,
    NamedTuple,
    Protocol,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    get_type_hints,
)

from wakeful.agent.details import ShownFile
from wakeful.agent.llm.messages import ToolSpec
from wakeful.agent.mcp.schemas import Schema
from wakeful.agent.tools.arguments import read_arguments
from wakeful.agent.tools.schemas import compact, schema_of
from wakeful.agent.trust.marks import untrusted
from wakeful.agent.turn import Turn
from wakeful.core.errors import NotAllowedError
from wakeful.core.permissions import SHELL, permits
from wakeful.core.text import joined
from wakeful.core.users import People, Person
from wakeful.core.validation import StrictModel
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.views.text import Notice

LONGEST_RESULT = 30_000
ASKING_FIRST = "I have read outside text or another person's words, so I am asking first."
OUTCOME_UNKNOWN = (
    "This call was interrupted: outcome unknown. It may or may not have taken effect, "
    "so check before you repeat it."
)

_Arguments = TypeVar("_Arguments", bound=StrictModel)


class ApprovalNeededError(Exception):
    """The call is rolled back, the person is asked this, and on a yes it is made again."""

    def __init__(
        self, question: str, command: str | None = None, subject: str | None = None
    ) -> None:
        super().__init__(question)
        self.command = command
        self.subject = subject


class TrialNeededError(Exception):
    """The call is rolled back, and made again with the `warnings` that this trial gives.

    So no transaction waits for the network, and nothing is fetched that has not been allowed.
    """

    def __init__(self, trial: Callable[[], Awaitable[list[str]]]) -> None:
        super().__init__()
        self.trial = trial


class Caller(Protocol):
    """What a scheduling tool needs of whoever calls it: a turn, or an outside MCP client."""

    progress: Checkpoint
    warnings: list[str] | None

    @property
    def turn(self) -> Turn | None: ...

    @property
    def actor(self) -> Actor: ...

    def approves(self, question: str) -> bool:
        """Whether the person allows this. False if they cannot be asked from here."""

    def confirm_if_untrusted(self, what: str) -> None: ...

    def quote_outside(self, text: str, author: str | None = None) -> str: ...

    def show(self, notice: Notice) -> str:
        """Put a receipt before the person, and give the tool's result."""


@dataclass
class Call:
    turn: Turn
    step: str
    """Names this call within its run, the same after a restart."""
    approved: bool = False
    resumed: bool = False
    """An earlier attempt may have begun it."""
    steered: bool = False
    """The model had outside text before it when it wrote this call."""
    warnings: list[str] | None = None
    """What the trial found that this call has asked for."""
    notices: list[Notice] = field(default_factory=list)
    progress: Checkpoint = field(default_factory=Checkpoint)
    shown: ShownFile | None = None
    page: str | None = None
    is_echo: bool = True  # Unless the tool knows that its result holds nothing that a model wrote.
    """These five are saved with the call's result, if it succeeds."""

    @property
    def actor(self) -> Actor:
        return self.turn.actor()

    def show(self, notice: Notice) -> str:
        self.notices.append(notice)
        return f"Done. The user has been shown this receipt:\n{notice.text}"

    def approves(self, question: str) -> bool:
        self.confirm(question)
        return True

    def confirm(self, question: str, *, command: str | None = None) -> None:
        """Go on only with the person's leave. Call it before anything that cannot be undone.

        Give `command` for one that "Allow for this turn" may cover.
        """
        if not self.turn.attended:
            raise NotAllowedError("Refused: this needs a person's approval, and nobody is there.")
        if not self.approved:
            raise ApprovalNeededError(question, command)

    def confirm_use_of(self, subject: str, what: str) -> None:
        """For a host or an outside tool, which the person can also allow for good."""
        if not self.approved:
            always = f"“Always allow” covers {subject}, until you take that back in /allowed."
            raise ApprovalNeededError(f"{ASKING_FIRST}\n{what}\n{always}", subject=subject)

    def confirm_if_untrusted(self, what: str) -> None:
        if self.turn.untrusted:
            self.confirm(f"{ASKING_FIRST}\n{what}")

    def confirm_if_shared(self, what: str, people: People, reached: Iterable[int]) -> None:
        """What is said in private reaches others only if the person agrees, knowing who."""
        turn = self.turn
        others = [people.name_of(one) for one in reached if one != turn.person.id]
        if others and turn.attended and turn.private:
            warning = f"{ASKING_FIRST}\n" if turn.untrusted else ""
            self.confirm(f"{warning}This would also reach {joined(others)}.\n{what}")

    def quote_outside(self, text: str, author: str | None = None) -> str:
        """Mark part of the result as outside text, which the turn has then read."""
        self.progress |= Checkpoint(untrusted=True)
        return untrusted(text, author)

    def require_attended(self, what: str) -> None:
        if not self.turn.attended:
            raise NotAllowedError(f"Refused: an unattended run cannot {what}. Just do its task.")


class Audience(NamedTuple):
    """What decides which of a tool's arguments are offered."""

    is_owner: bool
    may_run_commands: bool
    has_small_context: bool = False

    @classmethod
    def of(cls, person: Person, *, has_small_context: bool = False) -> Self:
        return cls(person.is_owner, permits(person.tools, SHELL), has_small_context)


@dataclass(frozen=True)
class Tool(Generic[_Arguments]):
    name: str
    description: str
    arguments: type[_Arguments]
    run: Callable[..., Awaitable[str]]
    """It takes the call and the arguments."""
    atomic: bool = False
    """It touches only our database, so it commits with its result and happens exactly once."""
    resumes: bool = False
    """It saves its own progress, so after an interruption it is simply called again."""
    chat_only: bool = False
    """It makes lasting changes, so an unattended run is neither offered nor allowed it."""
    reads_outside: bool = False
    """Its result is untrusted text."""
    essential: bool = False
    """It is on the short list, which a model with a small context gets."""
    usable: Callable[[Turn], bool] | None = None
    """False for a turn in which every call would be refused, so that it is not offered."""
    accepts: Callable[[], Schema] | None = None
    """Makes the schema by which a call is read, in place of that of `arguments`."""
    offers: Callable[[Audience], Schema] | None = None
    """Makes the schema that a model sees, in place of the compact form of the one above."""

    @cached_property
    def schema(self) -> Schema:
        return self.accepts() if self.accepts else schema_of(self.arguments)

    def spec(self, audience: Audience) -> ToolSpec:
        if audience not in self._specs:
            parameters = self.offers(audience) if self.offers else compact(self.schema)
            self._specs[audience] = ToolSpec(self.name, self.description, parameters)
        return self._specs[audience]

    def read(self, given: str | dict[str, Any] | None) -> _Arguments:
        return self.arguments.parse(read_arguments(given, self.schema))

    @cached_property
    def _specs(self) -> dict[Audience, ToolSpec]:
        return {}


class _Options(TypedDict, total=False):
    atomic: bool
    resumes: bool
    chat_only: bool
    reads_outside: bool
    essential: bool
    usable: Callable[[Turn], bool]
    accepts: Callable[[], Schema]
    offers: Callable[[Audience], Schema]


def tool(
    name: str, description: str, **options: Unpack[_Options]
) -> Callable[[Callable[[Any, Call, _Arguments], Awaitable[str]]], Tool[_Arguments]]:
    """Declare a method as a tool. The type of its last parameter gives the arguments."""

    def declare(method: Callable[[Any, Call, _Arguments], Awaitable[str]]) -> Tool[_Arguments]:
        *_, arguments, _result = get_type_hints(method).values()
        return Tool(name, description, arguments, method, **options)

    return declare


class ToolFamily:
    """A class whose methods are declared with `@tool`."""

    @classmethod
    def declared(cls) -> list[Tool[Any]]:
        return [member for member in vars(cls).values() if isinstance(member, Tool)]

    def tools(self) -> list[Tool[Any]]:
        return [replace(one, run=partial(one.run, self)) for one in self.declared()]


class NoArguments(StrictModel):
    pass


class AnyArguments(StrictModel, extra="allow"):
    """For a tool that checks its arguments itself."""
