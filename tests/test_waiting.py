"""A test that sleeps is slow on a fast machine and fails on a slow one."""

import ast
from pathlib import Path

TESTS = Path(__file__).parent
SLEEPS = ("sleep", "wait_for_timeout")
MAY_SLEEP = (TESTS / "support/waiting.py", TESTS / "live")


def sleeps(source):
    """The lines that use a real sleep. The injected clock's is fine."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute | ast.alias)
        and (node.name if isinstance(node, ast.alias) else node.attr) in SLEEPS
        and not ast.unparse(node).endswith("clock.sleep")
    ]


def test_each_way_to_sleep_is_found():
    ways = (
        "time.sleep(1)\nasyncio.sleep(0)\nfrom time import sleep as nap\npage.wait_for_timeout(9)"
    )
    assert sorted(sleeps(f"{ways}\napp.clock.sleep(1)")) == [1, 2, 3, 4]


def test_tests_wait_only_through_the_shared_helpers():
    found = [
        f"{path.relative_to(TESTS)}:{line}"
        for path in TESTS.rglob("*.py")
        if not any(map(path.is_relative_to, MAY_SLEEP))
        for line in sleeps(path.read_bytes())
    ]
    assert found == [], "Wait for an event, move the clock, or use tests/support/waiting.py."
