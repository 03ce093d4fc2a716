async def save(api, name, text, revision=None):
    revision = revision or (await api.get(f"/api/files/{name}")).json()["revision"]
    return await api.put(f"/api/files/{name}", json={"text": text, "revision": revision})


async def test_a_saved_heartbeat_runs_now(app, api, model):
    model.script("The oven is on.")
    await save(api, "heartbeat", "- Is the oven on?\n")
    assert (await api.post("/api/lifecycle/heartbeat/run")).status_code == 202
    await app.settle()
    assert app.texts() == ["The oven is on."]


async def test_a_file_that_changed_on_disk_is_not_overwritten(api, home):
    opened = (await api.get("/api/files/memory")).json()
    (home / "MEMORY.md").write_text("- Written meanwhile\n")
    answer = await save(api, "memory", "Mine", opened["revision"])
    assert answer.status_code == 409
    assert (home / "MEMORY.md").read_text() == "- Written meanwhile\n"


async def test_the_owners_own_file_is_made_on_its_first_save(api, home):
    await save(api, "user", "I live in Rome.")
    assert (home / "users/1001/USER.md").read_text() == "I live in Rome."


async def test_a_prompt_that_cannot_run_is_saved_and_says_why(api):
    saved = (await save(api, "boot", "---\ndelivr: owner\n---\nSay hello")).json()
    assert "delivr" in saved["text"]
    assert "Did you mean 'deliver'" in saved["problem"]


async def test_a_file_that_is_not_utf8_is_named_and_left_alone(api, home):
    (home / "SOUL.md").write_bytes("Café".encode("utf-16"))
    answer = await save(api, "soul", "New", "any")
    assert "SOUL.md is not UTF-8" in answer.json()["detail"]
    assert (home / "SOUL.md").read_text("utf-16") == "Café"
