"""All that commands read: files, standard input and the keyboard."""

import json
import os
import sys
import termios
import tty
from pathlib import Path
from select import select

from wakeful.core.errors import UserError
from wakeful.core.files import MAX_TEXT_BYTES, read_text
from wakeful.gateway.cli.interrupts import while_blocked
from wakeful.gateway.cli.output import warn

_PASTE_GAP_SECS = 0.1


def text_from(argument: str, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """`-` is standard input, `@FILE` is that file, and `@@` starts a text with `@`."""
    if argument == "-":
        return _standard_input(max_bytes)
    if argument.startswith("@") and not argument.startswith("@@"):
        try:
            with while_blocked():  # It may be a pipe.
                return read_text(path_from(argument[1:]), max_bytes)
        except FileNotFoundError:
            raise UserError(f"There is no file {argument[1:]}.") from None
    return argument.removeprefix("@")


def path_from(argument: str) -> Path:
    """A shell leaves `~` alone after `@` or `=`. `Path.expanduser` raises for an unknown user."""
    return Path(os.path.expanduser(argument))  # noqa: PTH111


def json_from(argument: str, name: str, max_bytes: int) -> object:
    text = text_from(argument, max_bytes)
    try:
        return json.loads(text)
    except ValueError as error:
        raise UserError(f"{name} is not JSON. {error}.") from None
    except RecursionError:
        raise UserError(f"{name} is nested too deeply.") from None


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def ask(question: str, *, hidden: bool = False) -> str | None:
    """None at the end of input."""
    try:
        with while_blocked():
            return (_hidden_input(question) if hidden else input(question)).strip()
    except EOFError:
        warn("")
        return None


def _hidden_input(question: str) -> str:
    """Unlike `getpass`, it takes all lines of a paste: BotFather's token is not on the first."""
    keyboard = sys.stdin.fileno()
    before, unseen = termios.tcgetattr(keyboard), termios.tcgetattr(keyboard)
    unseen[tty.LFLAG] &= ~termios.ECHO
    termios.tcsetattr(keyboard, termios.TCSAFLUSH, unseen)
    try:
        sys.stdout.write(question)
        sys.stdout.flush()
        if not (typed := os.read(keyboard, 4096)):
            raise EOFError
        tty.setcbreak(keyboard, termios.TCSANOW)  # Its last line has no end.
        while select([keyboard], [], [], _PASTE_GAP_SECS)[0] and (more := os.read(keyboard, 4096)):
            typed += more
    finally:
        termios.tcsetattr(keyboard, termios.TCSAFLUSH, before)
    sys.stdout.write("\n")
    return typed.decode(errors="replace")


def _standard_input(max_bytes: int) -> str:
    with while_blocked():
        data = sys.stdin.buffer.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise UserError(f"The input is larger than the limit of {max_bytes:,} bytes.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise UserError(f"The input is not UTF-8 text (at byte {error.start}).") from None
