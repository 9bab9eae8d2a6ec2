"""Runs benchmarks on one thread.

A benchmark is a module here with a `FIGURES` list of functions, each of which returns Markdown. That text
replaces what stands between `<!-- module.function -->` and `<!-- end -->` in `docs/benchmarks/`.
"""

import importlib
import os
import pkgutil
import re
import sys
import time
from pathlib import Path

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["TQDM_DISABLE"] = "1"
os.environ["EXACTSHAP_INTERPRET"] = "0"  # as in a process that has been running for a while
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode

HERE = Path(__file__).parent


def record(name, text):
    from exactshap._support.files import write_text

    marked = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in (HERE.parent / "docs" / "benchmarks").glob("*.md"):
        updated, count = marked.subn(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text("utf-8"))
        if count:
            write_text(page, updated)


def main(wanted):
    """Each wanted name is a module, or `module.function`. With none, all run."""
    modules = [module.name for module in pkgutil.iter_modules([HERE]) if not module.name.startswith("_")]
    for module in modules:
        if wanted and module not in {name.split(".")[0] for name in wanted}:
            continue
        for figure in getattr(importlib.import_module(f"benchmarks.{module}"), "FIGURES", []):
            name = f"{module}.{figure.__name__}"
            if not wanted or module in wanted or name in wanted:
                start = time.perf_counter()
                text = figure()
                shown = text or "Skipped: it needs EXACTSHAP_DATA."
                print(f"## {name} ({time.perf_counter() - start:.0f} s)\n\n{shown}\n", flush=True)
                if text:
                    record(name, text)


if __name__ == "__main__":
    main(sys.argv[1:])
