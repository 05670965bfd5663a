"""The subcommands and their options. Each option has the name of its keyword in the Python call."""

from argparse import (
    SUPPRESS,
    Action,
    ArgumentError,
    ArgumentParser,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from typing import Any

from mtls_hf.cli import correct, output, serve
from mtls_hf.cli.examples import DESCRIPTION, OVERVIEW, examples_of
from mtls_hf.presets import ABLATIONS, PRESETS, preset_name
from mtls_hf.text.format_names import ALIGNMENT_METHODS, FORMATS, LINE_KINDS, OUTPUT_FORMATS

_BACKBONE_HELP = "an encoder such as BERT or XLM-R: a Hub name or a folder"
_FAST_HELP = "a small tagger without a backbone: quick, and nothing to download"
_READY_FAST_HELP = "the small ready model: quick, and nothing to download"
_BITEXT_HELP = "a TSV file of pairs, `source ||| target` lines, or two files of equal length"
_GUESS_HELP = "label an unknown language even if most labels will be wrong"
_PRETOKENIZED_HELP = "each line is a sentence, its words separated by whitespace"


class _StoreOnce(Action):
    """`argparse` would keep only the last value of a repeated option."""

    is_given = False

    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option: str | None = None) -> None:
        if self.is_given:
            raise ArgumentError(self, "given twice, but it takes one value")
        self.is_given = True
        setattr(namespace, self.dest, values)


class _Version(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option: str | None = None) -> None:
        from importlib.metadata import version  # here, since it is slow to load

        print(f"{parser.prog} {version('mtls-hf')}")
        parser.exit()


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "mtls-hf", description=DESCRIPTION, epilog=OVERVIEW, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action=_Version, nargs=0, default=SUPPRESS, help="show the version and exit")
    subcommands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name, command, add_options, purpose in (
        ("predict", output.run_predict, _predict, "tag and parse texts, documents, tables or labelled files"),
        ("languages", output.run_languages, _languages, "list the languages that need no training"),
        ("correct", correct.run, correct.add_options, "correct labels and trees in the browser"),
        ("suggest", output.run_suggest, _suggest, "choose the sentences or labels to correct first"),
        ("finetune", output.run_finetune, _finetune, "train a tagger or a parser on labelled sentences"),
        ("evaluate", output.run_evaluate, _evaluate, "score a model on labelled data, and show its errors"),
        ("serve", serve.run, serve.add_options, "annotate texts in the browser and over HTTP, as UDPipe does"),
        ("export", output.run_export, _export, "write a model as ONNX graphs, which run without PyTorch"),
        ("adapt", output.run_adapt, _adapt, "teach a student from plain text, or through a translation"),
        ("align", output.run_align, _align, "link the words of a text and its translation"),
        ("project", output.run_project, _project, "label a translation from the side that a model knows"),
        ("search", output.run_search, _search, "find the lines of a text that match a query in another language"),
        ("inspect", output.run_inspect, _inspect, "show how a text is drawn, and which backbone suits it"),
        ("pretrain", output.run_pretrain, _pretrain, "teach the reader of drawn words to imitate a backbone"),
        ("demo", output.run_demo, _demo, "train on real Cantonese, beside the plain backbone"),
    ):
        subcommand = subcommands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=examples_of(name),
            formatter_class=RawDescriptionHelpFormatter,
        )
        subcommand.register("action", None, _StoreOnce)
        subcommand.set_defaults(command=(name, command))
        add_options(subcommand)
    return parser


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument("--output", metavar="DIR", help="keep the two taggers here")
    parser.add_argument("--backbone", metavar="NAME", help="train this one with and without MTLS")
    parser.add_argument("--fast", action="store_true", help=_FAST_HELP)
    parser.add_argument("--layers", metavar="N", type=int, default=SUPPRESS, help="of the backbone that is trained")
    parser.add_argument("--max-steps", metavar="N", type=int, default=SUPPRESS, help="likewise")


def _pretrain(parser: ArgumentParser) -> None:
    parser.add_argument("--backbone", metavar="NAME", required=True, help=_BACKBONE_HELP)
    parser.add_argument("--preset", type=preset_name, choices=list(PRESETS), default="tuned")
    parser.add_argument("--bitext", metavar="FILE", nargs="+", help="English and a translation, to learn search from")
    _training_options(parser)


def _finetune(parser: ArgumentParser) -> None:
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--fast", action="store_true", help=_FAST_HELP)
    start.add_argument("--backbone", metavar="NAME", help=f"train {_BACKBONE_HELP}; default: a frozen LaBSE, or none")
    start.add_argument("--model", metavar="DIR", help="go on from the output of pretrain or finetune")
    start.add_argument(
        "--compare-backbones", action="store_true", help="try XLM-R too, and take the one that helps more"
    )
    parser.add_argument(
        "--tune",
        action=BooleanOptionalAction,
        help="then train the frozen backbone too: slow on a CPU; default: on a GPU",
    )
    parser.add_argument(
        "--train",
        metavar="FILE",
        action="append",
        help="a labelled file, a Hub dataset, or a folder of a treebank, a dataset or languages; repeat it for several",
    )
    parser.add_argument("--from-scratch", action="store_true", help="do not start from a ready model")
    parser.add_argument("--lexicon", metavar="FILE", help="a word and its possible tags on each line")
    parser.add_argument("--dev", metavar="FILE", help="judge the checkpoints by this")
    parser.add_argument(
        "--fields",
        metavar="LIST",
        help="learn several: all, or a list from upos,xpos,feats,lemma,deps and MISC's attributes",
    )
    parser.add_argument("--preset", type=preset_name, choices=list(PRESETS))
    _training_options(parser)
    parser.add_argument("--epochs", metavar="N", type=float, help="default: by the size of the data")
    parser.add_argument("--layers", metavar="N", type=int, help="keep the bottom N layers of the backbone")
    parser.add_argument(
        "--max-word-pieces",
        metavar="N",
        type=int,
        default=SUPPRESS,
        help="draw a word of more pieces; default: 64, or 1 if over two thirds of the words have several",
    )
    parser.add_argument("--learning-rate", metavar="RATE", type=float)
    parser.add_argument(
        "--no-disguise", dest="disguise", action="store_false", help="train on English without disguised copies"
    )
    parser.add_argument(
        "--no-context",
        dest="context_layers",
        action="store_const",
        const=0,
        default=SUPPRESS,
        help="with --backbone: tag from its last layer alone, without spelling and a recurrent network",
    )
    _file_options(parser)
    parser.add_argument("--dry-run", action="store_true", help="print the plan of the run, and stop")
    parser.add_argument("--push-to-hub", metavar="REPO", help="upload the tagger; a new repository is private")
    parser.add_argument("--public", action="store_true", help="make a new repository public")


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="DIR",
        action="extend",
        nargs="+",
        help="a tagger, or two to compare; default: the ready model",
    )
    _choice_options(parser)
    parser.add_argument("--report", metavar="FILE.html", help="show the errors on a web page")
    parser.add_argument(
        "--data", metavar="FILE", required=True, help="a labelled file, a datasets folder or a Hub dataset"
    )
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the scores as JSON")
    _output_option(parser)
    parser.add_argument(
        "--from-text", action="store_true", help="split the running text anew, and add word and sentence F1"
    )
    parser.add_argument("--train", metavar="FILE", help="for the baseline of a tagger that finetune did not train")
    _file_options(parser)


def _languages(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", help="a model of several languages; default: the ready model")
    parser.add_argument("--fast", action="store_true", help=_READY_FAST_HELP)
    parser.add_argument("--json", dest="as_json", action="store_true", help="print all that is known, as JSON")


def _predict(parser: ArgumentParser) -> None:
    _tagger_options(parser)
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="*",
        help="text, XML, HTML, Word, tables, labelled files or folders; default: standard input",
    )
    parser.add_argument("--sentence", metavar="TEXT", help="tag this text, in place of a file")
    parser.add_argument("--output", metavar="PATH", help="a new file such as story.conllu, or else a new folder")
    parser.add_argument(
        "--output-format",
        choices=OUTPUT_FORMATS,
        help="default: jsonl for a table's texts, columns for one tag in one text, else conllu",
    )
    _text_options(parser)
    parser.add_argument("--no-onnx", dest="onnx", action="store_const", const=False, help="run a checkpoint in PyTorch")
    parser.add_argument(
        "--workers", metavar="N", type=int, default=SUPPRESS, help="processes for a long text; default: up to 4"
    )
    _file_options(parser)


def _suggest(parser: ArgumentParser) -> None:
    _tagger_options(parser)
    parser.add_argument("files", metavar="FILE", nargs="+", help="the files or folders to choose from")
    parser.add_argument("--count", metavar="N", type=int, default=SUPPRESS, help="default: 50")
    parser.add_argument(
        "--exclude", metavar="FILE", action="append", default=[], help="a file or folder that is labelled; repeat it"
    )
    _output_option(parser)
    parser.add_argument("--fields", metavar="LIST", default=SUPPRESS, help="leave all other fields blank")
    parser.add_argument("--doubts", action="store_true", help="list the labels of FILE that are most likely wrong")
    parser.add_argument("--output-format", choices=OUTPUT_FORMATS, help="default: columns for entities, else conllu")
    _text_options(parser)
    _file_options(parser)


def _export(parser: ArgumentParser) -> None:
    _tagger_options(parser)
    parser.add_argument("--output", metavar="DIR", required=True, help="a new folder")


def _adapt(parser: ArgumentParser) -> None:
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--bitext", metavar="FILE", nargs="+", help=_BITEXT_HELP)
    data.add_argument("--text", metavar="FILE", help="plain text for the teacher to label; any tags are ignored")
    _projection_options(parser)
    parser.add_argument("--guess", action="store_true", help=_GUESS_HELP)
    parser.add_argument("--train", metavar="FILE", action="append", help="gold sentences to learn from too")
    parser.add_argument("--dev", metavar="FILE", help="judge the checkpoints by this")
    parser.add_argument("--fast", action="store_true", help="make the student small: without a backbone, and quick")
    parser.add_argument("--output", metavar="DIR", required=True, help="a new folder, or that of an interrupted run")
    parser.add_argument("--pretokenized", action="store_true", help=_PRETOKENIZED_HELP)
    parser.add_argument("--max-steps", metavar="N", type=int)
    parser.add_argument("--seed", metavar="N", type=int, default=0)
    parser.add_argument("--format", choices=FORMATS, help="default: from the file's extension")


def _align(parser: ArgumentParser) -> None:
    _bitext_options(parser)
    parser.add_argument("--backbone", metavar="NAME", help="a multilingual encoder; default: LaBSE")
    parser.add_argument("--gold", action="store_true", help="print scores against the links in the last column")
    parser.add_argument("--lexicon", metavar="FILE", help="write the bilingual word list")
    parser.add_argument("--words", metavar="FILE", help="write the pairs as they were split, for the links' numbers")


def _project(parser: ArgumentParser) -> None:
    _bitext_options(parser)
    _projection_options(parser)
    parser.add_argument("--fast", action="store_true", help=_READY_FAST_HELP)


def _search(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", nargs="?", help="default: one on each line of standard input")
    parser.add_argument("--model", metavar="DIR", help="from pretrain --bitext, or a sentence encoder; default: LaBSE")
    parser.add_argument("--corpus", metavar="FILE", required=True, help="the text to search, line by line")
    parser.add_argument("--top", metavar="N", type=int, default=SUPPRESS, help="lines for each query; default: 5")
    _output_option(parser)


def _bitext_options(parser: ArgumentParser) -> None:
    parser.add_argument("bitext", metavar="BITEXT", nargs="+", help=_BITEXT_HELP)
    _output_option(parser)
    parser.add_argument("--pretokenized", action="store_true", help="spaces separate the words")
    parser.add_argument("--method", choices=ALIGNMENT_METHODS, default="auto", help="of linking words")


def _projection_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", help="the teacher, which gives the labels; default: the ready model")
    parser.add_argument("--language", metavar="NAME", help="of the text that it labels; default: told from that")
    parser.add_argument("--fields", metavar="LIST", help="to carry across: all, or a list from upos,feats,deps,NER")
    parser.add_argument("--split-like", metavar="FILE", help="split the translation into words like this labelled file")


def _inspect(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help="a file or a folder; default: standard input")
    parser.add_argument("--backbone", metavar="NAME", help=_BACKBONE_HELP)
    parser.add_argument("--model", metavar="DIR", help="also show each word's nearest English words and its experts")
    parser.add_argument("--picture", metavar="PNG", default=SUPPRESS, help="default: patches.png; never overwritten")
    parser.add_argument("--words", metavar="N", type=int, default=SUPPRESS, help="to show; default: 20")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the result as JSON")
    _output_option(parser)
    _file_options(parser)


def _training_options(parser: ArgumentParser) -> None:
    parser.add_argument("--output", metavar="DIR", required=True, help="a new folder, or that of an interrupted run")
    parser.add_argument("--text", metavar="FILE", help="plain text to learn from too; the paper preset needs it")
    parser.add_argument("--ablation", choices=list(ABLATIONS), default=SUPPRESS, help="leave out a part of the method")
    parser.add_argument("--max-steps", metavar="N", type=int)
    parser.add_argument("--batch-size", metavar="N", type=int, help="sentences a step; in most pre-training, words")
    parser.add_argument("--seed", metavar="N", type=int, default=0)
    parser.add_argument("--report-to", metavar="LIST", help="trackers for the curves, such as tensorboard")


def _output_option(parser: ArgumentParser) -> None:
    parser.add_argument("--output", metavar="FILE", help="a new file; default: standard output")


def _tagger_options(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", help="a tagger: a folder or a Hub name; default: the ready model")
    _choice_options(parser)


def _choice_options(parser: ArgumentParser) -> None:
    parser.add_argument("--fast", action="store_true", help=_READY_FAST_HELP)
    parser.add_argument(
        "--language", metavar="NAME", help="an ISO code or an English name; default: told from the text"
    )
    serve.add_int8_option(parser)


def _text_options(parser: ArgumentParser) -> None:
    parser.add_argument("--guess", action="store_true", help=_GUESS_HELP)
    parser.add_argument("--pretokenized", action="store_true", help=_PRETOKENIZED_HELP)
    parser.add_argument(
        "--lines", choices=LINE_KINDS, help="whether each line of a text ends a sentence; default: by its looks"
    )
    parser.add_argument(
        "--text-column", metavar="COLUMN", default=SUPPRESS, help="read a table's texts from it, by name or number"
    )


def _file_options(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="default: from the file's extension")
    parser.add_argument(
        "--label-column", metavar="COLUMN", help="the tags' column, by name (such as xpos or NER) or number"
    )
