"""Today's code against release 0.1.0, job by job. Each runs in a process of its own, and they take turns."""

import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

from benchmarks.harness import duration, run_python, table

COMMIT = "385e69d"
ROOT = Path(__file__).parent.parent
TURNS = 5
SLOWER = 1.1


@cache
def released():
    """A folder with the release's packages, from git. It stays, and with it their compiled kernels."""
    folder = ROOT / f".venv-{COMMIT}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT, "exactshap", "reductions"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def environment(tree):
    """Variables under which Python imports exactshap from this folder, and the benchmarks from here."""
    return {"PYTHONPATH": os.pathsep.join([str(tree), str(ROOT)]), "PYTHONSAFEPATH": "1"}


def under_both(job, *arguments):
    """What a benchmark's function returns under the release, and today. All of it travels as JSON."""
    script = (
        f"import json, sys; from {job.__module__} import {job.__name__} as job;"
        "print(json.dumps(job(*json.loads(sys.argv[1]))))"
    )
    return [
        json.loads(run_python("-c", script, json.dumps(arguments), env=environment(tree))[2])
        for tree in (released(), ROOT)
    ]


@contextmanager
def worker(tree):
    """A function that sends a request to `benchmarks.jobs` under one version, and gives its reply."""
    command, pipe = [sys.executable, "-m", "benchmarks.jobs"], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, env=os.environ | environment(tree)
    ) as child:

        def ask(*request):
            print(json.dumps(request), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield ask


def side_by_side(group):
    """Each job of a group that both versions have, with its best time under the release and today."""
    with ExitStack() as stack:
        versions = [stack.enter_context(worker(tree)) for tree in (released(), ROOT)]
        for name in filter(partial(versions[0], "has", group), versions[0]("list", group)):
            turns = []
            while len(turns) < TURNS and sum(map(sum, turns)) < 15:
                turns.append([ask("time", group, name) for ask in versions])
            yield name, *map(min, zip(*turns, strict=True))


def _lines(times):
    rows = [[name, duration(old), duration(new), f"{new / old:.2f}"] for name, old, new in times]
    return table(["Job", "Release 0.1.0", "Today", "Today ÷ release"], rows)


def headlines():
    return _lines(side_by_side("headlines"))


def survey():
    times = list(side_by_side("survey"))
    ratios = [new / old for _, old, new in times]
    slower = [each for each, ratio in zip(times, ratios, strict=True) if ratio > SLOWER]
    summary = (
        f"Over {len(times)} calls and commands, today's time is a median {statistics.median(ratios):.2f} of"
        f" the release's. {len(slower) or 'None'} of them take over {SLOWER} times as long."
    )
    return f"{summary}\n\n{_lines(slower)}" if slower else summary


FIGURES = [headlines, survey]
