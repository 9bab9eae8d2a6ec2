"""Sharing a time limit, on a clock that only the jobs move."""

import pytest

from exactshap._support.deadline import Deadline
from exactshap.robustness.schedule import share_time


@pytest.mark.parametrize(("resumes", "reached", "finished"), [(True, 10, 9), (False, 4, 0)])
def test_jobs_that_go_on_all_get_a_turn_and_lose_no_work(resumes, reached, finished, monkeypatch):
    now, given, needs = [0.0], {}, [4.0] * 4 + [0.25] * 5 + [99.0]
    monkeypatch.setattr("exactshap._support.deadline.clock", lambda: now[0])

    def attempt(job, share):
        need = needs[job] - given.get(job, 0.0) * resumes if resumes else 99.0
        seconds = min(need, share.remaining)
        now[0], given[job] = now[0] + seconds, given.get(job, 0.0) + seconds
        return seconds == need

    share_time(range(10), 10, attempt, Deadline(30), 10.0, lambda _: float(resumes))
    assert len(given) == reached
    assert sum(resumes and seconds >= needs[job] - 1e-9 for job, seconds in given.items()) == finished


def test_the_loosest_jobs_go_on_first():
    turns = []

    def attempt(job, share):
        turns.append(job)
        return turns.count(job) == 2

    share_time([0.1, 0.9, 0.5], 3, attempt, Deadline(99), 0.0, float)
    assert turns == [0.1, 0.9, 0.5, 0.9, 0.5, 0.1]
