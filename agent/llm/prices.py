"""What a call cost, from the price list that ships inside genai-prices. It is never downloaded."""

from datetime import datetime

from wakeful.agent.llm.exchange import Tokens
from wakeful.scheduler.runs.usage import Usage

# OpenRouter states the cost in each answer, and Ollama is free. The list takes 13 MB, so it is
# loaded for these providers alone.
_LISTED_AS = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}


def load_prices(provider: str) -> None:
    """Blocks for a good part of a second; call it in a thread."""
    if provider in _LISTED_AS:
        from genai_prices.data_snapshot import get_snapshot

        get_snapshot()


def usage_of(provider: str, model: str, tokens: Tokens, at: datetime) -> Usage:
    cost = tokens.billed_usd
    return Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cached_tokens=tokens.cache_read,
        cost_usd=_list_price(provider, model, tokens, at) if cost is None else cost,
    )


def _list_price(provider: str, model: str, tokens: Tokens, at: datetime) -> float:
    if provider not in _LISTED_AS:
        return 0.0
    import genai_prices

    try:
        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        price = genai_prices.calc_price(
            usage, model, provider_id=_LISTED_AS[provider], genai_request_timestamp=at
        )
    except (LookupError, ValueError):  # A model newer than the list, or counts that do not add up.
        return 0.0
    return float(price.total_price)
