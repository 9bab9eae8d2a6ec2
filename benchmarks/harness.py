"""What the benchmarks share: timing, memory, data and tables."""

import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil


def data(name):
    """A file in the folder of public data, or None if `EXACTSHAP_DATA` does not name one."""
    folder = os.environ.get("EXACTSHAP_DATA")
    return Path(folder, name) if folder else None


def timed(call, repeats=3, budget=2.0):
    """The best wall time of a few calls, fewer if they use up the budget in seconds, and the last result."""
    times = []
    while not times or (len(times) < repeats and sum(times) < budget):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def apart(call, limit=600, keep=lambda result: None):
    """From a fork: a call's time, its growth in peak memory in MB and what `keep` takes from its result.

    None if it passes the limit in seconds.
    """

    def run():
        before = _peak_bytes(os.getpid())
        seconds, result = timed(call, budget=0.5)
        sender.send((seconds, (_peak_bytes(os.getpid()) - before) / 1e6, keep(result)))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()  # so that a failure in the child is an EOFError here
    try:
        return receiver.recv() if receiver.poll(limit) else None
    finally:
        child.kill()
        child.join()


def run_python(*arguments, timeout=600, env=None, codes=(0,)):
    """Run a fresh interpreter. Gives its wall time, its peak memory in MB and its standard output."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | (env or {})) as child:
        while True:
            peak = max(peak, _peak_bytes(child.pid))
            try:
                output, _ = child.communicate(timeout=0.02)
                break
            except subprocess.TimeoutExpired:
                if time.perf_counter() - start > timeout:
                    child.kill()
                    raise
    if child.returncode not in codes:
        raise subprocess.CalledProcessError(child.returncode, command, output)
    return time.perf_counter() - start, peak / 1e6, output


def _peak_bytes(pid):
    """The kernel's high-water mark where it keeps one, and otherwise the memory in use now."""
    try:
        status = Path(f"/proc/{pid}/status")
        if status.exists():
            return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
        return psutil.Process(pid).memory_info().rss
    except (IndexError, OSError, psutil.Error):
        return 0


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):,g} {unit}"
    return f"{seconds * 1e6:.0f} µs"


def ratio(slow, fast):
    return f"{float(f'{slow / fast:.3g}'):,.10g}×"


def table(header, rows):
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
