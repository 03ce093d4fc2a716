"""The tables of the settings file that the agent reads."""

from pydantic import Field

from wakeful.agent.llm.settings import ModelSettings, ProviderSettings
from wakeful.agent.mcp.settings import McpSettings
from wakeful.core.permissions import ToolSettings
from wakeful.core.validation import StrictModel


class BudgetSettings(StrictModel):
    daily_tokens: int = Field(2_000_000, ge=0)
    daily_usd: float = Field(5.0, ge=0)
    member_daily_tokens: int = Field(200_000, ge=0)
    """For all that one member causes. The other two limits are the owner's alone."""


class AgentToolSettings(ToolSettings):
    pass_files: tuple[str, ...] = ()
    """Credential files, such as `~/.ssh`, that the sandbox leaves readable."""
    unconfined: bool = False
    """Whether a command that no person has read may run where nothing can confine it."""
    max_memory_mb: int | None = Field(None, ge=16)
    """For a command with all its processes. Without it, half of the machine's."""
    max_processes: int = Field(512, ge=8, le=1_000_000)
    workspace_mb: int = Field(2000, ge=1)
    """For the workspace of each member and each group, and for the owner's received files."""


class AgentSettings(StrictModel):
    model: ModelSettings = Field(default_factory=ModelSettings)
    providers: dict[str, ProviderSettings] = {}
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    tools: AgentToolSettings = Field(default_factory=AgentToolSettings)
    mcp: McpSettings = Field(default_factory=McpSettings)
