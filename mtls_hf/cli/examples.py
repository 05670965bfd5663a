"""What `--help` says besides the options."""

DESCRIPTION = """\
Finds the words, sentences, parts of speech, features, lemmas, trees and names
of a text in any writing system. Ready models know many languages, and a new
one can be learned from a few corrected sentences."""

OVERVIEW = """\
parse a text, with no training:
  mtls-hf predict story.txt --output story.conllu
  mtls-hf predict --fast letters.xml thesis.docx --output parsed

start a corpus in a new language:
  mtls-hf correct texts --output corpus.conllu
  mtls-hf finetune --train corpus.conllu --fields all --output my-parser
  mtls-hf predict --model my-parser texts --output parsed

`mtls-hf COMMAND --help` lists a command's options, with more examples."""

_EXAMPLES = {
    "predict": (
        "story.txt --output story.conllu",
        '--fast --language Spanish --sentence "El barco sale del puerto."',
        "--model my-parser letters.xml thesis.docx --output parsed",
        "survey.xlsx --text-column answer --output survey.jsonl",
    ),
    "languages": ("--fast",),
    "correct": ("story.conllu", "texts --output corpus.conllu"),
    "suggest": ("texts --exclude first.conllu --output next.conllu", "--model my-tagger first.conllu --doubts"),
    "finetune": (
        "--train train.conllu --fields all --output my-parser",
        "--fast --train names.csv --output my-tagger",
        "--model my-tagger --train fixed.conllu --output better",
    ),
    "evaluate": ("--data test.conllu --from-text", "--model my-tagger --data test.conllu --report errors.html"),
    "serve": ("--fast", "--model my-parser"),
    "export": ("--model my-parser --output my-export",),
    "adapt": (
        "--bitext bible.tsv --fields all --output my-parser",
        "--model my-parser --text corpus.txt --fast --output student",
    ),
    "align": ("bible.tsv --output links.txt --lexicon words.tsv",),
    "project": ("bible.tsv --output labelled.conllu",),
    "search": (
        '--corpus tamil.txt "a storm at sea"',
        '--model my-search --corpus coptic.txt "a storm at sea"',
    ),
    "inspect": ("story.txt",),
    "pretrain": ("--backbone bert-base-cased --output base",),
    "demo": ("--fast",),
}


def examples_of(command: str) -> str:
    return "\n".join(["examples:", *(f"  mtls-hf {command} {example}" for example in _EXAMPLES[command])])
