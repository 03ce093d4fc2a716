from wakeful.scheduler.views.in_full import describe_in_full


async def test_no_field_is_left_out_and_none_is_json(app):
    job = await app.add(
        "review",
        schedule={
            "kind": "event",
            "event_type": "push",
            "filters": {"repo": "a/b", "branch": "main"},
        },
        prompt="Review it.",
        check={"url": "https://example.org/status", "selector": "#state"},
        deliver=["webhook:https://example.org/hook?key=1"],
        tools=["Read", "Bash"],
        max_retries=0,
        enabled=False,
    )
    assert describe_in_full(job, "a webhook", app.clock.now()).splitlines() == [
        "Name: review",
        "When: on event push (Europe/Rome)",
        "Only events where: repo is a/b and branch is main",
        "Only if this page has changed: https://example.org/status",
        "Its selector: #state",
        "To: a webhook",
        "Its webhook: https://example.org/hook?key=1",
        "May use: Read, Bash",
        "Max retries: 0",
        "State: paused",
        "Asks the agent:",
        "Review it.",
    ]
