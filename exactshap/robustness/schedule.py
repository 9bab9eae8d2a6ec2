"""Sharing one time limit among many searches."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

from exactshap._support.deadline import Deadline

Job = TypeVar("Job")


def share_time(
    jobs: Iterable[Job],
    count: int,
    attempt: Callable[[Job, Deadline], bool],
    deadline: Deadline,
    least: float,
    is_under_way: Callable[[Job], bool] | None = None,
) -> None:
    """Attempt up to `count` jobs, each with an equal share of the time left, but at least `least` seconds.

    An attempt returns False if it needs more time. It is then repeated with the time that easy jobs leave, if
    that is longer than before, or if the job `is_under_way`: it has results, and goes on where it stopped.
    While equal shares mostly get jobs under way, every job has its first attempt before any gets `least`.
    """
    waiting: Iterable[tuple[Job, float]] = ((job, 0.0) for job in jobs)
    lead = 0.0 if is_under_way else -math.inf  # how many more first attempts got under way than did not
    most = 2 * deadline.remaining / max(count, 1)  # for a first attempt, while others wait to go on
    while count:
        unfinished = []
        for done, (job, before) in enumerate(waiting):
            if deadline.expired():
                return
            seconds = deadline.remaining / (count - done)
            seconds = max(seconds, least) if lead < 0 else min(seconds, most) if lead else seconds
            if seconds > 1.3 * before and not attempt(job, deadline.within(seconds)):
                goes_on = is_under_way is not None and is_under_way(job)
                unfinished.append((job, 0.0 if goes_on else seconds))
                lead += 1 if goes_on else -1
        waiting, count, lead = unfinished, len(unfinished), -math.inf


def affords(deadline: Deadline, seconds: float) -> bool:
    """Whether a step that cannot be cut short is worth starting. One that takes a moment always is."""
    return seconds <= max(deadline.remaining / 2, 1.0)
