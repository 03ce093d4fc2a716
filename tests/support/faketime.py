"""Sets the wall clock of real processes wrong, with libfaketime. Monotonic time stays true."""

from pathlib import Path

import pytest

HOUR, YEAR = 3600, 365 * 24 * 3600


class WrongClock:
    def __init__(self, folder):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            pytest.skip("faketime is not installed")
        self._file = folder / "faketime"
        self.env = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # With it, threads hang on the interpreter lock.
        }
        self.set_error(0)

    def set_error(self, seconds):
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{seconds:+d}\n")
        draft.replace(self._file)
