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
    looseness: Callable[[Job], float] | None = None,
) -> None:
    """Attempt up to `count` jobs, each with an equal share of the time left, but at least `least` seconds.

    An attempt returns False if it needs more time. It is then repeated with the time that easy jobs leave, if
    that is longer than before. A job with a positive `looseness` has results, and goes on where it stopped.
    Such jobs lose nothing by short turns, so while they are the rule, every job has its first attempt before
    any gets `least`. After that the loosest go first, each with at least twice its previous turn.
    """
    waiting: Iterable[tuple[Job, float, float]] = ((job, 0.0, least) for job in jobs)
    lead = 0.0 if looseness else -math.inf  # how many more first attempts can go on than must start again
    most = 2 * deadline.remaining / max(count, 1)  # for a first attempt, while others wait to go on
    while count:
        unfinished = []
        for done, (job, before, floor) in enumerate(waiting):
            if deadline.expired():
                return
            seconds = deadline.remaining / (count - done)
            seconds = max(seconds, floor) if lead < 0 else min(seconds, most) if lead else seconds
            if seconds > 1.3 * before and not attempt(job, deadline.within(seconds)):
                goes_on = looseness is not None and looseness(job) > 0
                unfinished.append((job, 0.0, 2 * seconds) if goes_on else (job, seconds, least))
                lead += 1 if goes_on else -1
        if looseness:
            unfinished.sort(key=lambda each: -looseness(each[0]))
        waiting, count, lead = unfinished, len(unfinished), -math.inf


def affords(deadline: Deadline, seconds: float) -> bool:
    """Whether a step that cannot be cut short is worth starting. One that takes a moment always is."""
    return seconds <= max(deadline.remaining / 2, 1.0)
