"""Counts the work of a call, whatever the machine's speed or load, inside `re` too.

Python looks for signals at each call and each turn of a loop, and `re` after every 4,096 steps.
So the handler of a signal that is always pending runs once for each of those.
A run of one character class, as in `\\W*`, is one step however long it is.
"""

import signal
import sys
from _thread import interrupt_main
from itertools import repeat

_STEPS_IN_RE = 100  # About as many of Python's calls take as long as 4,096 steps of `re`.


def work_of(call):
    work, last_place = 0, None
    signals = map(interrupt_main, repeat(signal.SIGUSR2))

    def count(_, frame):
        nonlocal work, last_place
        place = (frame, frame.f_lasti)
        work += _STEPS_IN_RE if place == last_place else 1
        last_place = place
        for _ in signals:  # After a plain call, Python would handle the next one right here.
            return

    tracer = sys.gettrace()  # Under one, such as coverage's, a pending signal stops all progress.
    sys.settrace(None)
    handler = signal.signal(signal.SIGUSR2, count)
    try:
        next(signals)
        call()
    finally:
        signals = iter(())
        signal.signal(signal.SIGUSR2, handler)
        sys.settrace(tracer)
    return work
