"""CPU time for the next slot of a rule, new and ten years old, and to refuse one that has none."""

import time
from datetime import UTC, datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

from wakeful.scheduler.schedules.rules.schedule import RuleSchedule

ZONE, START = ZoneInfo("Europe/Rome"), datetime(2027, 1, 8, 8, tzinfo=UTC)
RULES = (
    "FREQ=SECONDLY;INTERVAL=7",
    "FREQ=MINUTELY;INTERVAL=20;BYHOUR=9,10,11",
    "FREQ=DAILY;INTERVAL=3",
    "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR",
    "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
)
NEVER = (
    "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30",
    "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1",
    "FREQ=SECONDLY;INTERVAL=1000;BYSECOND=1",
    "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA;BYSETPOS=7",
)


def cpu_secs(rule, after):
    started = time.process_time()
    RuleSchedule(rule=rule).trigger(ZONE, START).next_after(after)
    return time.process_time() - started


def main():
    for rule in RULES:
        costs = (
            median(cpu_secs(rule, START + timedelta(days=age, hours=n)) for n in range(2000))
            for age in (0, 3653)
        )
        print(rule, *(f"{cost * 1e6:.0f} µs" for cost in costs))
    for rule in NEVER:
        print(rule, f"{cpu_secs(rule, START) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
