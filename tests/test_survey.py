"""The survey in benchmarks/ leaves nothing out."""

import inspect
import re

import pytest

from benchmarks import survey
from exactshap.cli import COMMANDS


@pytest.mark.parametrize("prefix", survey.PACKAGES)
def test_every_public_function_is_timed(prefix):
    package, calls = survey.PACKAGES[prefix], str(list(survey.CALLS.values()))
    public = {name for name in package.__all__ if inspect.isfunction(getattr(package, name))}
    assert public and public - set(re.findall(rf"\b{prefix}\.(\w+)\(", calls)) == set()


def test_every_command_is_timed():
    assert {text.split()[0] for texts in survey.COMMANDS.values() for text in texts} == set(COMMANDS)
