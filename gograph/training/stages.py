"""Keeping the result of each stage of a long fit, so that a resumed run repeats none."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax

from gograph.training.checkpoints import Checkpoints
from gograph.training.context import FitContext, Line
from gograph.training.job import Fitted


def resumable(context: FitContext, stage: Callable[[FitContext], dict[str, Any]]) -> dict[str, Any]:
    """The arrays that `stage(context)` returns, or those that it returned to an earlier command."""
    if context.folder is None or jax.process_count() > 1:  # hosts may not see the same files
        return stage(context)
    store = Checkpoints(context.folder / "result")
    if finished := store.fitted():
        for line in finished.history:
            context.replay(line)
        return finished.variables
    lines: list[Line] = []

    def noting(report: Callable[[Line], None]) -> Callable[[Line], None]:
        def note(line: Line) -> None:
            lines.append(line)
            report(line)

        return note

    result = stage(replace(context, history=noting(context.history), replay=noting(context.replay)))
    store.finish(Fitted(result, lines))
    return result
