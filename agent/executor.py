"""Carries out a run: the same way for a chat message, a job and a lifecycle prompt."""

import re
from dataclasses import dataclass, replace

from wakeful.agent.background import Tasks
from wakeful.agent.conversation import prompts, silence
from wakeful.agent.conversation.loop import Conversation
from wakeful.agent.conversation.without_model import WithoutModel
from wakeful.agent.file_rights import FileRights
from wakeful.agent.shell.commands import ShellCommands
from wakeful.agent.sources.checks import Checks
from wakeful.agent.tables import Role
from wakeful.agent.turn import Turn, joined_chats
from wakeful.core.errors import TransientError, WorkError
from wakeful.core.users import People
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.jobs.authors import author_removed
from wakeful.scheduler.outbox.destinations import reaches_only
from wakeful.scheduler.runs.checkpoint import Checkpoint, CheckResult
from wakeful.scheduler.runs.firing import request_of
from wakeful.scheduler.runs.outcome import JobUnusableError, Result
from wakeful.scheduler.runs.request import Cause, RunRequest
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import DeliveryStatus, PauseKind, Run


@dataclass(frozen=True)
class Executor:
    people: People
    scheduler: Scheduler
    rights: FileRights
    conversation: Conversation
    without_model: WithoutModel
    commands: ShellCommands
    checks: Checks
    tasks: Tasks

    async def execute(self, run: Run, request: RunRequest | None = None) -> Result:
        """`request` stands in for the run's own, for a prompt that is read fresh from a file."""
        request = request or run.request
        action = request.action
        person = self.people.find(run.author)
        if person is None:
            raise JobUnusableError(author_removed(run.author), PauseKind.AUTHOR_REMOVED)
        destinations = self.scheduler.destinations(request, person)
        if run.checkpoint.private:  # More people may have been allowed since it began.
            destinations = [place for place in destinations if reaches_only(person, [place])]
        if action.is_instant:
            return Result(action.body, destinations)
        workspace = self.rights.workspace(person, action.workspace)
        if not workspace.is_dir():
            raise JobUnusableError(f"Its workspace {workspace} is gone.", PauseKind.OUT_OF_REACH)
        turn = Turn(run, request, person, destinations, workspace, run.session_id)
        if action.prompt and run.sends_event:
            turn = replace(turn, onward=await self._onward_places(turn))
        group = request.origin.group if request.origin else None
        if group and not (action.workspace or turn.private):
            shared = self.rights.group_workspace(group)
            turn = replace(turn, workspace=shared, shares_workspace=True)
        finding = (
            await self.checks.look(turn, action.check) if action.check else CheckResult(news="")
        )
        if finding.news is None:
            return Result(
                reason="This first look is what later ones compare with.", seen=finding.seen
            )
        text = await self._produce(turn, finding.news)
        return Result(
            text,
            () if run.cause == Cause.TASK else destinations,
            markdown=action.prompt is not None,
            reason=_reason(run.checkpoint),
            seen=finding.seen,
            captioned=await self._captioned(run, text) if action.prompt else (),
        )

    async def _captioned(self, run: Run, text: str) -> list[Destination]:
        """Where a file went whose caption holds all of the text."""
        return [
            delivery.destination
            for delivery in await self.scheduler.outbox.of_runs([run.id])
            if delivery.file
            and delivery.status != DeliveryStatus.FAILED
            and _bare(text) in _bare(delivery.text)
        ]

    async def _onward_places(self, turn: Turn) -> tuple[Destination, ...]:
        return tuple(
            place
            for request in map(request_of, await self.scheduler.events.listeners_after(turn.run))
            for place in (
                *self.scheduler.destinations(request, turn.person),
                *joined_chats(request),
            )
        )

    async def _produce(self, turn: Turn, news: str) -> str:
        action = turn.request.action
        if action.say:
            return action.say
        if action.command and turn.run.cause == Cause.TASK:
            async with self.tasks.monitored(turn.run) as on_line:
                return await self.commands.run_once(turn, action.command, on_line)
        if action.command:
            return await self.commands.run_once(turn, action.command)
        if turn.attended:
            return await self._chat(turn)
        seen = turn.request.events
        events = prompts.describe_events(seen, turn.person.zone) if seen else ""
        answer = await self.conversation.answer(
            turn, "\n\n".join(filter(None, [action.body, news, events]))
        )
        if not answer.strip() and await self._owes_a_message(turn):
            # The next attempt goes on from the transcript, which must not end in this answer.
            await self.conversation.sessions.append(turn, Role.CORRECTION, silence.EMPTY)
            raise TransientError("The model gave an empty answer.")
        return "" if silence.is_silent(answer) else answer

    async def _chat(self, turn: Turn) -> str:
        if self.without_model.applies(turn):
            return await self.without_model.answer(turn)
        live = self.conversation.live
        live.show(turn.run, "")
        try:
            answer = await self.conversation.answer(turn, turn.request.action.body)
        except WorkError as error:
            if not await self.conversation.backstop.after_failure(turn, error):
                raise
            return ""
        finally:
            live.show(turn.run, None)
        if not silence.is_silent(answer):
            return answer
        done = turn.run.checkpoint
        if done.jobs_saved or done.answered or await self._sent_a_file(turn):
            return ""
        if not answer.strip():
            return "The model gave an empty answer. Please try again."
        if silence.may_be_meant(answer, turn.request.action.body):
            return answer.strip()
        return "The model had nothing to say to that."

    async def _sent_a_file(self, turn: Turn) -> bool:
        return any(one.file for one in await self.scheduler.outbox.of_runs([turn.run.id]))

    async def _owes_a_message(self, turn: Turn) -> bool:
        """Someone expects its result, and it has sent nothing else. A wake-up may stay silent."""
        action = turn.request.action
        is_expected = action.notifies == "always" and action.deliver != "none"
        if not is_expected or turn.request.session or turn.works_for_another:
            return False
        return not await self.scheduler.outbox.of_runs([turn.run.id])


def _reason(checkpoint: Checkpoint) -> str | None:
    """What a run that succeeded had to do without."""
    sentences = list(checkpoint.remarks)
    if checkpoint.refused:
        sentences.append(f"Refused in this run: {', '.join(checkpoint.refused)}.")
    return " ".join(sentences) or None


def _bare(text: str) -> str:
    """Its words and numbers alone, so that case, Markdown and punctuation make no difference."""
    words = re.findall(r"-?\d+(?:[.,:]\d+)*|[^\W_]+", text.casefold())
    return f" {' '.join(words) or text.strip()} "
