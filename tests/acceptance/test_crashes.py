from tests.acceptance.crashes import CLOCK_ERRORS, Storm


async def test_the_promises_hold_through_kills_and_faults(tmp_path, database_url):
    tally = await Storm(tmp_path, seed=1, kills=8, one_shots=100).run()

    assert tally.broken == []
    assert tally.counts["kills"] >= 8
    assert tally.counts["clock steps"] >= len(CLOCK_ERRORS) - 1
    assert tally.counts["presses on the buttons of others"]
    assert tally.counts["slots"] > 100
