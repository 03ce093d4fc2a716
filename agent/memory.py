"""The persona and the memory files: shared ones, and each person's own."""

from pathlib import Path

from wakeful.agent.turn import Turn
from wakeful.core.errors import UserError
from wakeful.core.files import MAX_TEXT_BYTES, read_text, without_comments, write_text
from wakeful.core.home import HEARTBEAT_FILE, Home
from wakeful.core.text import cut_middle
from wakeful.core.users import UNPAIRED_OWNER, Person

MAX_MEMORY_BYTES = 10_000_000
_SHOWN_CHARS = 8000


class Memory:
    def __init__(self, home: Home) -> None:
        self._home = home

    def files_of(self, person: Person) -> tuple[Path, Path]:
        """Who they are, and what was remembered for them."""
        folder = self._home.folder_of(person.id)
        if person.is_owner and not folder.exists():
            unpaired = self._home.folder_of(UNPAIRED_OWNER)
            if unpaired.exists():
                unpaired.rename(folder)
        return folder / "USER.md", folder / "MEMORY.md"

    def heartbeat_of(self, person: Person) -> Path:
        """The checklist whose alerts only they get."""
        return self.files_of(person)[0].with_name(HEARTBEAT_FILE)

    def readable_files(self, turn: Turn) -> list[Path]:
        return [self._home.memory, *(self.files_of(turn.person) if turn.private else ())]

    def for_prompt(self, turn: Turn) -> list[str]:
        """Each file that has content, under its name. Recall reaches what is cut."""
        sections = []
        for path in (self._home.soul, *self.readable_files(turn)):
            whole = cut_middle(read_or_explain(path), MAX_TEXT_BYTES)
            if text := without_comments(whole).strip():
                name = path.relative_to(self._home.path)
                sections.append(f'<file name="{name}">\n{cut_middle(text, _SHOWN_CHARS)}\n</file>')
        return sections

    def remember(self, path: Path, text: str) -> None:
        # A comment would hide what is in it from the model.
        line = "- " + " ".join(text.replace("<!--", "<!").split())
        known = read_text(path, MAX_MEMORY_BYTES) if path.exists() else ""
        if f"\n{line}\n" not in f"\n{known}\n":
            write_text(path, f"{known.rstrip()}\n{line}\n".lstrip())


def read_or_explain(path: Path) -> str:
    """A file that cannot be read must not stop every turn; the model can pass the cause on."""
    try:
        return read_text(path, MAX_MEMORY_BYTES)
    except FileNotFoundError:
        return ""
    except UserError as error:
        return f"(Tell the user: {error})"
