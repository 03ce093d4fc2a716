from datetime import UTC, datetime, timedelta

from wakeful.core import versions
from wakeful.core.home import Home

START = datetime(2027, 1, 1, tzinfo=UTC)


def kept_after(tmp_path, texts, step):
    home = Home(tmp_path)
    for number, text in enumerate(texts):
        versions.overwrite(home, home.memory, text, START + number * step)
    return [path.read_text() for path in sorted((home.versions / "MEMORY.md").iterdir())]


def test_many_writes_in_a_day_do_not_push_out_the_first(tmp_path):
    kept = kept_after(tmp_path, map(str, range(31)), timedelta(minutes=1))
    assert kept == ["0", *map(str, range(10, 30))]


def test_old_days_go_whichever_way_the_clock_runs(tmp_path):
    assert kept_after(tmp_path, map(str, range(36)), timedelta(days=-1)) == [
        *map(str, range(5, 35))
    ]


def test_their_size_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "MOST_BYTES_A_FILE", 20)
    texts = [letter * 10 for letter in "abcde"]
    assert kept_after(tmp_path, texts, timedelta(minutes=1)) == ["a" * 10, "d" * 10]
