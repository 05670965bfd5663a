"""`--help` and `--version`."""

import re
import shlex
from importlib.metadata import version

import pytest

from mtls_hf.cli.arguments import build_parser


def shown(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        build_parser().parse_args(arguments)
    return capsys.readouterr().out


def test_the_version_is_that_of_the_package(capsys):
    assert shown(capsys, "--version") == f"mtls-hf {version('mtls-hf')}\n"


def test_every_command_has_examples_that_it_accepts(capsys):
    commands = re.findall(r"(?m)^    (\w+)", shown(capsys, "--help"))
    assert {"predict", "correct", "demo"} <= set(commands)
    for command in [[], *([name] for name in commands)]:
        examples = re.findall(r"(?m)^  mtls-hf (.*)", shown(capsys, *command, "--help"))
        assert examples
        for example in examples:
            build_parser().parse_args(shlex.split(example))
