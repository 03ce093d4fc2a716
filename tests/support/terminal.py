"""The `wakeful` command on a pseudo-terminal of its own, as a person would run it."""

import asyncio
import fcntl
import os
import pty
import termios
from contextlib import asynccontextmanager

from tests.support.process import WAKEFUL
from tests.support.waiting import until


class Terminal:
    def __init__(self, descriptor, process):
        self.process = process
        self.screen = ""
        self._descriptor = descriptor
        self._seen = 0

    async def expect(self, text):
        """Wait for the text to appear after what was expected last."""
        try:
            await until(lambda: text in self.screen[self._seen :], timeout=30)
        except TimeoutError:
            raise AssertionError(f"{text!r} did not appear in:\n{self.screen}") from None
        self._seen = self.screen.index(text, self._seen) + len(text)

    async def answer(self, question, keys, end="\n"):
        await self.expect(question)
        os.write(self._descriptor, (keys + end).encode())

    async def exit_code(self):
        return await asyncio.wait_for(self.process.wait(), 30)

    def read(self):
        self.screen += os.read(self._descriptor, 65536).decode(errors="replace")


@asynccontextmanager
async def in_terminal(wakeful, *arguments):
    ours, theirs = pty.openpty()
    process = await asyncio.create_subprocess_exec(
        WAKEFUL,
        *arguments,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=wakeful.env,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    terminal, loop = Terminal(ours, process), asyncio.get_running_loop()
    loop.add_reader(ours, terminal.read)
    try:
        yield terminal
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
        loop.remove_reader(ours)
        os.close(ours)
        os.close(theirs)
