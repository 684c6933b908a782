"""Lets early stopping go on after a resume, where fairseq would start its count afresh."""

from collections.abc import Callable

from fairseq.checkpoint_utils import save_checkpoint


class Patience:
    """Counts the validations without a gain. It is saved with a model's weights."""

    def __init__(self) -> None:
        self.saved = 0
        self._stopping: Callable | None = None

    @property
    def used(self) -> int:
        return getattr(self._stopping, "num_runs", 0)

    def follow(self, should_stop_early: Callable) -> None:
        """Restores and tracks the count that fairseq-train keeps on ``should_stop_early``."""
        self._stopping = should_stop_early
        if hasattr(save_checkpoint, "best") and not hasattr(should_stop_early, "best"):
            vars(should_stop_early).update(best=save_checkpoint.best, num_runs=self.saved)
