"""The MCP reference servers, whose tools a model calls in a chat."""

import json
import subprocess

import pytest

from tests.support.models import call
from wakeful.core.loops import stop

pytestmark = pytest.mark.real


@pytest.fixture
def commands(node_modules, python_programs, tmp_path):
    (tmp_path / "files").mkdir()
    programs = node_modules / ".bin"
    return {
        "everything": {"command": f"{programs}/mcp-server-everything"},
        "files": {"command": f"{programs}/mcp-server-filesystem", "args": [f"{tmp_path}/files"]},
        "memory": {"command": f"{programs}/mcp-server-memory", "pass_env": ["MEMORY_FILE_PATH"]},
        "time": {"command": f"{python_programs}/mcp-server-time"},
        "git": {"command": f"{python_programs}/mcp-server-git"},
    }


@pytest.fixture
async def connect(app, model, commands, tmp_path):
    """Configure these servers, and give a function by which the model calls one of their tools."""

    async def use(tool, **arguments):
        model.script(call(f"mcp__{tool}", **arguments), "ok")
        # A chat of its own: after one result, which is outside text, the next call would ask.
        run = await app.chat("please", session=f"web:call{len(model.requests)}")
        assert run.status == "succeeded", run.error
        return model.requests[-1].tool_results[-1]

    async def connect(*names, **settings):
        await app.configure(
            mcp={"servers": {name: commands[name] for name in names}},
            env={"MEMORY_FILE_PATH": tmp_path / "graph.jsonl", "OTHER_SETTING": "not passed"},
            **settings,
        )
        return use

    connections = app.db.spawn(app.agent.mcp.run())
    yield connect
    await stop(connections)
    assert model.rejections == []


@pytest.mark.parametrize("api", ["openai", "anthropic"])
async def test_a_provider_takes_the_schemas_of_all_servers(app, model, connect, commands, api):
    use = await connect(*commands, api=api)
    assert "Echo: 緑茶" in await use("everything__echo", message="緑茶")
    assert app.agent.mcp.problems() == []
    offered = {name.split("__")[1] for name in model.requests[0].tools if "__" in name}
    assert offered == set(commands)


async def test_each_kind_of_result_reaches_the_model(connect):
    use = await connect("everything")
    assert "is 3.5" in await use("everything__get-sum", a=1, b=2.5)
    assert '"humidity"' in await use("everything__get-structured-content", location="Chicago")
    assert "[image/png, 4,033 bytes" in await use("everything__get-tiny-image")
    assert "<demo://resource/dynamic/text/2>" in await use("everything__get-resource-links")
    for kind, words in (("Text", "plaintext resource"), ("Blob", "base64 blob")):
        assert words in await use("everything__get-resource-reference", resourceType=kind)
    packed = await use(
        "everything__gzip-file-as-resource", data="data:text/plain,hi", outputType="resource"
    )
    assert "[application/gzip, 22 bytes, not shown]" in packed
    with_progress = await use("everything__trigger-long-running-operation", duration=0.01, steps=2)
    assert "completed" in with_progress


async def test_a_server_s_error_reaches_the_model_and_its_environment_is_clean(model, connect):
    use = await connect("everything")
    assert "expected number" in await use("everything__get-sum", a="one", b=2)
    environment = await use("everything__get-env")
    assert '"PATH"' in environment
    assert "OTHER_SETTING" not in environment
    # It can be called only as a task, so every call would be refused.
    assert "mcp__everything__simulate-research-query" not in model.requests[0].tools


async def test_files_are_written_edited_and_read(connect, tmp_path):
    use, path = await connect("files"), tmp_path / "files/list.md"
    await use("files__write_file", path=str(path), content="tea\nmilk\n")
    await use("files__edit_file", path=str(path), edits=[{"oldText": "milk", "newText": "caffè"}])
    assert path.read_text() == "tea\ncaffè\n"
    assert "caffè" in await use("files__read_text_file", path=str(path), head=None)
    assert "no such file" in await use("files__read_text_file", path=f"{path}.gone")


async def test_nested_arguments_and_a_passed_variable_arrive(connect, tmp_path):
    use = await connect("memory")
    entity = {"name": "Ada", "entityType": "person", "observations": ["likes tea"]}
    await use("memory__create_entities", entities=[entity])
    assert "likes tea" in await use("memory__search_nodes", query="Ada")
    assert json.loads((tmp_path / "graph.jsonl").read_text()) == {"type": "entity", **entity}


async def test_the_servers_written_in_python_answer_and_refuse(connect, tmp_path):
    use, repository = await connect("time", "git"), tmp_path / "files"
    zones = {"source_timezone": "Etc/UTC", "target_timezone": "Asia/Tokyo"}
    assert "T21:00:00+09:00" in await use("time__convert_time", time="12:00", **zones)
    assert "Invalid timezone" in await use("time__get_current_time", timezone="Mars/Olympus")
    subprocess.run(["git", "init", "--quiet", repository], check=True)  # noqa: ASYNC221
    (repository / "notes.md").touch()
    await use("git__git_add", repo_path=str(repository), files=["notes.md"])
    assert "new file:   notes.md" in await use("git__git_status", repo_path=str(repository))
