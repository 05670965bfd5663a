"""The options of `serve`."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from typing import Any

import mtls_hf
from mtls_hf.onnx.cores import usable_workers


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", help="a tagger or its export; default: the ready model")
    parser.add_argument("--fast", action="store_true", help="the small ready model: quick, and nothing to download")
    parser.add_argument("--language", metavar="NAME", help="for requests that name none; default: told from each text")
    parser.add_argument(
        "--guess", action="store_true", help="label an unknown language even if most labels will be wrong"
    )
    add_int8_option(parser)
    parser.add_argument("--port", metavar="N", type=int, default=SUPPRESS, help="0 is any free one; default: 8001")
    parser.add_argument(
        "--host", metavar="ADDRESS", default=SUPPRESS, help="0.0.0.0 lets other computers in; default: this one alone"
    )
    parser.add_argument(
        "--workers", metavar="N", type=int, default=SUPPRESS, help="processes, without a backbone; default: up to 4"
    )
    parser.add_argument(
        "--max-request-bytes", metavar="N", type=int, default=SUPPRESS, help="refuse a larger one; default: 1000000"
    )


def add_int8_option(parser: ArgumentParser) -> None:
    meaning = "compute in 8-bit integers: faster on a CPU; default: as the model says"
    parser.add_argument("--int8", action=BooleanOptionalAction, help=meaning)


def run(**options: Any) -> None:
    options.setdefault("workers", usable_workers())
    mtls_hf.serve(**options)
