"""What a run consumed."""

from wakeful.core.validation import StrictModel


class Usage(StrictModel):
    input_tokens: int = 0
    """All of them, cached ones included."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float = 0.0
    """Zero for a model with no known price."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})
