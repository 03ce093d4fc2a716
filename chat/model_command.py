"""/model: shows the model in use, or switches to another once that has proved itself."""

from collections.abc import Callable
from dataclasses import dataclass

from wakeful.agent.agent import Agent
from wakeful.agent.llm.models import NO_MODEL
from wakeful.agent.turn import Turn
from wakeful.chat.incoming import read_command
from wakeful.chat.invocation import Invocation
from wakeful.core.errors import UserError, WorkError
from wakeful.scheduler.runs.outcome import CommandFailedError
from wakeful.scheduler.tables import Run
from wakeful.scheduler.views.text import Notice

_SWITCH = "__model__"
_LONGEST_NAME = 200
_HOW = "To switch, send /model and a name, written as provider/model."


async def model(call: Invocation) -> Notice | Run:
    """The proof takes calls to the model, so a switch is a turn, and later messages wait for it."""
    if not call.words:
        current = call.agent.models.default_name
        return Notice(f"The model is {current}. {_HOW}" if current else NO_MODEL)
    if len(call.words.split()) > 1 or len(call.words) > _LONGEST_NAME:
        raise UserError("That is not the name of a model.", fix=_HOW)
    message = call.message
    return await call.turns.say(
        message.person, message.session, message.text, said_at=message.said_at, name=_SWITCH
    )


@dataclass(frozen=True)
class ModelSwitch:
    agent: Agent
    save_model: Callable[[str], None]

    def register(self) -> None:
        self.agent.executor.without_model.slow_commands[_SWITCH] = self._switch

    async def _switch(self, turn: Turn) -> Notice:
        command = read_command(turn.request.action.body)
        assert command, "only /model queues this turn"
        self.agent.live.show(turn.run, "")
        try:
            name = await self.agent.models.verify(command.words)
        except WorkError as error:
            raise self._unchanged(str(error)) from None
        finally:
            self.agent.live.show(turn.run, None)
        await self.agent.sessions.mark(turn)  # This fails if the turn was stopped meanwhile.
        try:
            self.save_model(name)
        except UserError as error:
            raise self._unchanged(str(error)) from None
        except OSError as error:
            raise self._unchanged(f"agent.toml cannot be written: {error.strerror}.") from None
        return Notice(f"The model is now {name}, for chats and for jobs that name none.")

    def _unchanged(self, cause: str) -> CommandFailedError:
        current = self.agent.models.default_name
        kept = f"The model is still {current}." if current else "There is still no model."
        return CommandFailedError(f"{cause} {kept}")
