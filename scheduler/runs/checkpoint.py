"""What a run has got done apart from its transcript, saved so that a later attempt resumes it."""

from typing import Self

from wakeful.core.validation import StrictModel


class CheckResult(StrictModel):
    """What a job's `check` found."""

    news: str | None
    """What joins the prompt. None for a first look, which has nothing to compare with."""
    seen: str | None = None


class Checkpoint(StrictModel):
    """The field names are stored, in `runs.progress_json`. An update sets only those it changes."""

    untrusted: bool = False
    """It has read outside text, so whatever it writes may have been dictated."""
    second_hand: bool = False
    """Its history showed it another person's words, or an answer that draws on outside text."""
    private: bool = False
    """It has seen what is its author's alone, so its result may reach nobody else."""
    finding: CheckResult | None = None
    command_started: bool = False
    began: str | None = None
    """The step of the last approved tool call that was started."""
    refused: tuple[str, ...] = ()
    """The tools that it was not allowed to use."""
    answered: bool = False
    """The code answered the message, in place of a model."""
    warned: bool = False
    """The transcript has the notice that goes with its answer, as on a promise that is empty."""
    remarks: tuple[str, ...] = ()
    """What the model did not get to see, for a run that sends no answer to say it in."""
    jobs_saved: bool = False
    jobs_added: int = 0
    wakeups: int = 0
    woke_heartbeat: bool = False

    def __or__(self, update: "Checkpoint") -> Self:
        return self.model_copy(
            update={name: getattr(update, name) for name in update.model_fields_set}
        )
