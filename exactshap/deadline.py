"""Time limits, and the progress line of a long run."""

from __future__ import annotations

import math
import sys
import time
from numbers import Real
from typing import Any

from exactshap.errors import ExactShapError, brief

QUIET_SECONDS = 3.0


class Expired(Exception):
    """Unwinds a search whose deadline has passed. It never reaches the user."""


class Deadline:
    """The moment at which a search must stop. Searches poll `expired`, where Ctrl-C also lands."""

    def __init__(self, seconds: float | None = None, progress: Progress | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds >= 0):
            raise ExactShapError(f"time_limit must be a number of seconds, 0 or more, not {brief(seconds)}")
        self._end = math.inf if seconds is None else time.monotonic() + float(seconds)
        self.progress = progress or Progress(shown=False)

    @property
    def remaining(self) -> float:
        """Seconds left, which is infinite without a limit."""
        return max(self._end - time.monotonic(), 0.0)

    def expired(self) -> bool:
        self.progress.refresh()
        return time.monotonic() >= self._end

    def check(self) -> None:
        if self.expired():
            raise Expired

    def share(self, fraction: float) -> Deadline:
        """An earlier deadline, after this fraction of the time that is left."""
        return Deadline(self.remaining * fraction, self.progress)

    def within(self, seconds: float) -> Deadline:
        """This deadline, or `seconds` from now if that comes first."""
        return Deadline(min(self.remaining, seconds), self.progress)


class Progress:
    """A line on standard error that appears once a run has lasted a few seconds.

    Set `task` and `detail`, and call `refresh` often. `TQDM_DISABLE=1` turns the line off.
    """

    def __init__(self, task: str = "", shown: bool = True) -> None:
        self.task = task
        self.detail = ""
        self._start = time.monotonic()
        self._due = self._start + QUIET_SECONDS if shown else math.inf
        self._line: Any = None

    def refresh(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        text = ", ".join(filter(None, [self.task, self.detail, f"{now - self._start:.0f} s"]))
        if self._line is None:
            from tqdm import tqdm

            self._line = tqdm(desc=text, bar_format="{desc}", leave=False, file=sys.stderr)
        else:
            self._line.set_description_str(text)
        self._due = now + (0.5 if sys.stderr.isatty() else 15.0)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._line is not None:
            self._line.close()
