import asyncio
import shutil

import pytest

from tests.support.clock import ManualClock
from tests.support.waiting import until
from wakeful.core.loops import stop
from wakeful.core.watching import GLANCE_SECS, SETTLE_SECS, FileWatcher


class Watch:
    def __init__(self):
        self.clock, self.changed = ManualClock(), asyncio.Event()
        self.watcher = FileWatcher(self.changed, self.clock)

    async def notices_within(self, *strides):
        self.changed.clear()
        for seconds in strides:
            await self.clock.advance_when_idle(seconds)
        await self.clock.idle()
        return self.changed.is_set()

    async def notices(self):
        return await self.notices_within(GLANCE_SECS, SETTLE_SECS)


@pytest.fixture
async def watch():
    watch = Watch()
    task = asyncio.create_task(watch.watcher.run())
    yield watch
    await stop(task)


async def test_a_file_that_comes_changes_and_goes_is_noticed_once_each_time(watch, tmp_path):
    path = tmp_path / "later" / "a.toml"
    watch.watcher.follow([path])
    path.parent.mkdir()
    for change in (path.touch, lambda: path.write_text("a"), path.unlink):
        change()
        assert await watch.notices()
        assert not await watch.notices_within(GLANCE_SECS)


async def test_a_save_counts_only_when_it_is_over(watch, tmp_path):
    path = tmp_path / "a.toml"
    watch.watcher.follow([path])
    path.write_text("half")
    assert not await watch.notices_within(GLANCE_SECS)
    path.write_text("half and whole")
    assert not await watch.notices_within(SETTLE_SECS)
    assert await watch.notices()


async def test_an_edit_in_a_folder_is_noticed_also_after_the_folder_is_replaced(watch, tmp_path):
    folder = tmp_path / "cron"
    watch.watcher.follow([folder])
    watch.watcher.follow_files_in([folder])
    for _ in range(2):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "a.md").write_text("one")
        await watch.notices()
        await until(watch.changed.is_set)
        watch.changed.clear()
        (folder / "a.md").write_text("two")
        await until(watch.changed.is_set)  # The clock stands still, so only an event can do it.
