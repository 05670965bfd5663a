"""The options of `correct`."""

from argparse import ArgumentParser
from typing import Any

import mtls_hf


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR")


def run(**options: Any) -> None:
    mtls_hf.correct(**options)
