"""The manual's examples run: each page's `>>>` lines as one doctest, its `$` lines, and the docstrings."""

import doctest
import importlib
import pkgutil
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import exactshap
import reductions
from exactshap.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = re.sub(r"^```.*$", "", page.read_text("utf-8"), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, name(page), str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("package", [exactshap, reductions], ids=lambda package: package.__name__)
def test_docstring_examples(package):
    names = [module.name for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
    modules = [package, *(importlib.import_module(name) for name in names if not name.endswith("__main__"))]
    assert [m.__name__ for m in modules if doctest.testmod(m, optionflags=FLAGS).failed] == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text("utf-8")], ids=name
)
def test_console_examples(page, tmp_path, monkeypatch):
    """The command runs in this process, and may send its output to a file. Anything else goes to a shell."""
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, expected = example.partition("\n")
            if not command.startswith("exactshap "):
                output = subprocess.run(
                    command, shell=True, check=True, capture_output=True, text=True
                ).stdout
            else:
                words = shlex.split(command, comments=True)[1:]
                target = Path(words.pop()) if words[-2:-1] == [">"] else None
                result = CliRunner().invoke(main, words[:-1] if target else words, catch_exceptions=False)
                output = result.stderr if result.exit_code == 2 else result.stdout
                if target:
                    target.write_text(output, "utf-8")
                    output = ""
            assert doctest.OutputChecker().check_output(expected, output, FLAGS), f"{command}\n{output}"
