"""The survey in benchmarks/ leaves nothing out."""

import inspect
import re

import pytest

import exactshap as es
from benchmarks import survey
from exactshap.cli import COMMANDS

CALLED = set(re.findall(r"([\w.]+)\(", str(list(survey.CALLS.values()))))


def callables(package):
    """Its functions, and the constructors that users call, which are those that document their parameters."""
    for name in package.__all__:
        public = getattr(package, name)
        if inspect.isfunction(public):
            yield name
        elif inspect.isclass(public):
            methods = {
                f"{name}.{own}": method for own, method in inspect.getmembers(public, inspect.ismethod)
            }
            yield from (
                own for own, made in (methods | {name: public}).items() if "Parameters:" in str(made.__doc__)
            )


@pytest.mark.parametrize(("prefix", "package"), [*survey.PACKAGES.items(), ("es.indices", es.indices)])
def test_every_public_function_and_constructor_is_timed(prefix, package):
    public = {f"{prefix}.{name}" for name in callables(package)}
    assert public and public - CALLED == set()


def test_every_command_is_timed():
    assert {text.split()[0] for texts in survey.COMMANDS.values() for text in texts} == set(COMMANDS)
