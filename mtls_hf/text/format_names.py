"""The names of the file formats, apart from their parsers so that `--help` need not import those."""

DOCUMENT_FORMATS = ("xml", "html", "docx", "xlsx")  # which hold text, and no labels
FORMATS: tuple[str, ...] = ("conllu", "iob2", "jsonl", "csv", "tsv", "columns", "inline", "text", *DOCUMENT_FORMATS)
OUTPUT_FORMATS = ("columns", "conllu", "jsonl")
ALIGNMENT_METHODS = ("auto", "statistical", "encoder", "combined")
LINE_KINDS = ("sentences", "wrapped")  # whether a line of plain text always ends a sentence
EXPORT_TYPE = "mtls-onnx"  # the `model_type` of an exported folder
FORMAT_VERSION = 5  # of a checkpoint
