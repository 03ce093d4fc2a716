"""Makes each request of a turn, and fits it into what the model can read.

The room goes first to the answer, the tools and the question, and then to memory, the latest
results and the history. Whatever is shortened carries a note that says so.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from wakeful.agent.conversation.attachments import TurnFiles
from wakeful.agent.conversation.history import History
from wakeful.agent.conversation.tokens import cut_evenly, cut_to, tokens_for, tokens_in, tokens_of
from wakeful.agent.conversation.transcript import NOTE_TOKENS, squeeze, to_message, with_text
from wakeful.agent.llm.errors import ContextTooLongError
from wakeful.agent.llm.messages import PDF, Media, Message, Request, ToolSpec
from wakeful.agent.tables import Entry, Role
from wakeful.agent.turn import Turn
from wakeful.scheduler.addresses import SessionKind

LEAST_ROOM = 500
"""The tokens that the messages of a request need, to be of any use."""
_MOST_ANSWER_TOKENS = 8000
_TEMPLATE_TOKENS = 250
"""A local model's template adds its own instructions for tool calls."""
_TRUSTED_SHARE = 0.9
_MEDIA_TOKENS = 1600
"""About what an image takes at the largest size that providers keep."""
_MOST_MEDIA_BYTES = 28_000_000
"""As base64. Anthropic takes a request of 32 MB."""
_SHRINKS = 3
# A job reads its whole history on every run, so it keeps less of one than a chat does.
_PERSISTENT_SHARE = 5

MORE_CONTEXT = "Give the model a larger context; in Ollama, set OLLAMA_CONTEXT_LENGTH."
_CANNOT_SEE = "[{} is not shown: this model cannot look at it. Say so; do not guess.]"
_NO_ROOM = "[{} is not shown: there is no room for more images at once.]"
_CHANGED = "[It is not shown, because the file has changed since. Read it again.]"


@dataclass
class Window:
    turn: Turn
    is_local: bool
    """The model's own server told its context size. It may cut a longer request in silence."""
    system: Callable[[Turn, list[str]], str]
    """Makes the system prompt from the memory files."""
    memory: list[str]
    tools: list[ToolSpec]
    history: History
    entries: list[Entry]
    files: TurnFiles
    remarks: list[str] = field(default_factory=list)
    """What the person must be told with the answer, about what the model did not get."""
    _most_room: int | None = None
    _shrinks: int = 0
    _last: Sequence[Message] = ()
    _blind: bool = False

    @property
    def history_tokens(self) -> int:
        """The size past which the history is summarised."""
        room = self._room(self._system_prompt())
        is_job = self.turn.session.kind == SessionKind.JOB
        return room // _PERSISTENT_SHARE if is_job else room * 3 // 4

    async def request(self) -> Request:
        system = self._system_prompt()
        room = self._room(system)
        own = await self._own_messages(room)
        room -= self._media_tokens * sum(len(message.media) for message in own)
        question, steps = own[0], own[1:]
        room -= tokens_in([question])
        # The history yields to the turn's own steps, down to a quarter of what is left.
        earlier = self.history.within(max(room - tokens_in(steps), (room - NOTE_TOKENS) // 4))
        fitted = await asyncio.to_thread(squeeze, steps, room - tokens_in(earlier))
        self._remark_on_cut_results(fitted)
        self._last = [*earlier, question, *fitted]
        return Request(system, self._last, self.tools)

    def shrink(self) -> bool:
        """The provider found the last request too long. False if no shorter one is worth trying."""
        size = tokens_in(self._last)
        if self._shrinks == _SHRINKS or size <= LEAST_ROOM:
            return False
        self._most_room = max(size // 2, LEAST_ROOM)
        self._shrinks += 1
        return True

    def do_without_media(self, cause: str) -> bool:
        """The provider refused the last request. False if that showed no image or PDF."""
        if not any(message.media for message in self._last):
            return False
        self._blind = True
        for message in self._last:
            if any(media.media_type != PDF for media in message.media):
                self._remark(f"The model could not look at the image. {cause}")
        return True

    def simplify_history(self, cause: str) -> bool:
        """The provider refused the last request. False if the history cannot be the reason.

        What a provider refuses in a history, it would refuse in every later turn too.
        """
        plain = self.history.in_plain_words()
        if plain.messages != self.history.messages:
            self.history = plain
        elif plain.messages:
            self.history = History()
            self._remark(f"The model answered only without the earlier conversation. {cause}")
        else:
            return False
        return True

    @property
    def _usable_tokens(self) -> int:
        """What is left beside the answer and the tools."""
        context = self.turn.context_tokens
        tokens = context - min(context // 8, _MOST_ANSWER_TOKENS)
        if self.is_local:  # No error would tell us that the estimate was too low.
            tokens = int((tokens - _TEMPLATE_TOKENS) * _TRUSTED_SHARE)
        return tokens - tokens_for(self.tools)

    @property
    def _media_tokens(self) -> int:
        """Models with a small context look at smaller images."""
        return min(_MEDIA_TOKENS, self.turn.context_tokens // 8)

    def _system_prompt(self) -> str:
        spare = self._usable_tokens - tokens_of(self.system(self.turn, []))
        asked = max(tokens_in([self._question]) + 2 * NOTE_TOKENS, LEAST_ROOM)
        return self.system(self.turn, cut_evenly(self.memory, min(spare // 4, spare - asked)))

    def _room(self, system: str) -> int:
        room = self._usable_tokens - tokens_of(system)
        if self.is_local and room < LEAST_ROOM // 2:
            raise ContextTooLongError(
                f"The model's context of {self.turn.context_tokens:,} tokens is too small for "
                f"its instructions and tools. {MORE_CONTEXT}"
            )
        room = room if self.is_local else max(room, LEAST_ROOM)
        return min(room, self._most_room or room)

    @property
    def _question(self) -> Message:
        first = self.entries[0]
        return to_message(first.role, first.text, first.details)

    async def _own_messages(self, room: int) -> list[Message]:
        """The question and the steps since, with their images. The latest have the first claim."""
        slots = _MediaSlots(max(room // 2 // self._media_tokens, 1), self._blind)
        steps = [await self._step(entry, slots) for entry in reversed(self.entries[1:])]
        media, notes = await self._attachments(slots)
        question = self._question
        room -= self._media_tokens * slots.taken + NOTE_TOKENS
        if tokens_in([question]) > room:
            question = with_text(question, cut_to(question.text, room * 3 // 4))
            what = "Your message" if self.turn.attended else "The job's input"
            self._remark(f"{what} is too long for the model, which did not see the middle of it.")
        fitted = cut_evenly(notes, (room - tokens_in([question])) // 2)
        if fitted != notes:
            self._remark("The attached file is too long for the model, which saw a part of it.")
        text = "\n\n".join([question.text, *fitted])
        return [Message(role="user", text=text, media=tuple(media)), *reversed(steps)]

    async def _step(self, entry: Entry, slots: "_MediaSlots") -> Message:
        message = to_message(entry.role, entry.text, entry.details)
        if entry.details.shown is None:
            return message
        media = await self.files.shown(entry.details.shown)
        if media is None:
            return with_text(message, f"{message.text}\n{_CHANGED}")
        if self.is_local and media.media_type == PDF:
            return with_text(message, f"{message.text}\n{_CANNOT_SEE.format(media.name)}")
        if refusal := slots.take(media):
            return with_text(message, f"{message.text}\n{refusal}")
        return message.model_copy(update={"media": (media,)})

    async def _attachments(self, slots: "_MediaSlots") -> tuple[list[Media], list[str]]:
        """Those that are shown, and the text that stands in for each of the others."""
        media, notes = [], []
        for file in await self.files.attached():
            if isinstance(file, str):
                notes.append(file)
            elif file.media_type == PDF and (self.is_local or self._blind or self._shrinks):
                notes.append(await self.files.text_of(file))  # As text, its size is known.
            elif refusal := slots.take(file):
                notes.append(refusal)
            else:
                media.append(file)
        return media, notes

    def _remark_on_cut_results(self, fitted: Sequence[Message]) -> None:
        """A large model reads the note in a result that was cut. A small one may well not."""
        if not self.turn.has_small_context:
            return
        sent = {message.tool_call_id: message.text for message in fitted}
        for entry in reversed(self.entries):
            if entry.role != Role.TOOL:
                return
            if not sent.get(entry.details.tool_call_id, "").startswith(entry.text):
                self._remark("The model's context is small, so it saw a part of what it looked up.")

    def _remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)


@dataclass
class _MediaSlots:
    """Counts the images and PDFs of one request."""

    most: int
    blind: bool
    taken: int = 0
    size: int = 0

    def take(self, media: Media) -> str | None:
        """None if it can be shown, and otherwise a note on why not."""
        if self.blind:
            return _CANNOT_SEE.format(media.name)
        if self.taken == self.most or self.size + len(media.base64) > _MOST_MEDIA_BYTES:
            return _NO_ROOM.format(media.name)
        self.taken += 1
        self.size += len(media.base64)
        return None
