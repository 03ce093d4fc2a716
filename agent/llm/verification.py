"""Proves a model with a tool call and its result. A greeting works on models that cannot help."""

from collections.abc import Awaitable, Callable

from wakeful.agent.llm.errors import ToolNotCalledError
from wakeful.agent.llm.messages import Message, Reply, Request, ToolSpec

ATTEMPTS = 3
"""A small model that can call tools still answers in words now and then."""

# The task that every model has met in its training for tools.
WEATHER = ToolSpec(
    name="get_weather",
    description="Get the current weather in a city.",
    parameters={
        "type": "object",
        "properties": {"city": {"type": "string", "description": "The name of the city."}},
        "required": ["city"],
    },
)
_SYSTEM = "You are an assistant. Use the tools that you are given."
_QUESTION = Message(role="user", text="Get the current weather in Paris.")


async def prove_tool_use(name: str, ask: Callable[[Request], Awaitable[Reply]]) -> None:
    for _ in range(ATTEMPTS):
        answer = (await ask(Request(_SYSTEM, [_QUESTION], [WEATHER]))).message
        if any(call.name == WEATHER.name for call in answer.tool_calls):
            results = [
                Message(role="tool", tool_call_id=call.id, text="Sunny, 21 degrees.")
                for call in answer.tool_calls
            ]
            await ask(Request(_SYSTEM, [_QUESTION, answer, *results], [WEATHER]))
            return
    raise ToolNotCalledError(
        f"{name} answered, but did not call the tool that it was asked to use, so it could not "
        "schedule anything.",
        fix="Choose a model that is made for tool calls.",
    )
