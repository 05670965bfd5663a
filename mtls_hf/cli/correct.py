"""The options of `correct`."""

from argparse import SUPPRESS, ArgumentParser
from typing import Any

import mtls_hf
from mtls_hf.text.format_names import FORMATS, LINE_KINDS


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="+", help="a CoNLL-U file, or with --output texts and folders")
    parser.add_argument("--output", metavar="FILE.conllu", help="make this file of the texts, or go on with it")
    parser.add_argument(
        "--fields", metavar="LIST", help="check only these, from upos,xpos,feats,lemma,deps and MISC's attributes"
    )
    parser.add_argument("--unchecked", action="store_true", help="the labels in FILE are a model's, though unmarked")
    parser.add_argument(
        "--model", metavar="DIR", help="suggests labels, and Learn goes on from it; default: the ready model"
    )
    parser.add_argument("--fast", action="store_true", help="the small ready model, and quick learning")
    parser.add_argument(
        "--language", metavar="NAME", help="an ISO code or an English name; default: told from the text"
    )
    parser.add_argument(
        "--guess", action="store_true", help="in an unknown language, start from guesses and not blanks"
    )
    parser.add_argument(
        "--pretokenized", action="store_true", help="each line is a sentence, its words separated by whitespace"
    )
    parser.add_argument(
        "--lines", choices=LINE_KINDS, help="whether each line of a text ends a sentence; default: by its looks"
    )
    parser.add_argument("--text-column", metavar="COLUMN", help="read a table's texts from it, by name or number")
    parser.add_argument("--format", choices=FORMATS, help="of the texts; default: from the file's extension")
    parser.add_argument("--port", metavar="N", type=int, help="default: 8770, or else any free one")
    parser.add_argument("--host", metavar="ADDRESS", default=SUPPRESS, help="default: this computer alone")
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only print the page's address")


def run(**options: Any) -> None:
    mtls_hf.correct(**options)
