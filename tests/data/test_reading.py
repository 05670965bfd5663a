"""CoNLL-U, columns and JSON Lines give the words and tags that their authors meant."""

import gzip
import json

import pytest

from mtls_hf.data import SurfaceToken, read_labelled
from mtls_hf.errors import MTLSError

EXPECTED = [(["Zoë", "sings"], ["B-PER", "O"]), (["In", "Kano"], ["O", "B-LOC"])]


def conllu(*rows):
    """Each row is `ID|FORM|UPOS` or `ID|FORM|UPOS|MISC`; any other line stays as it is."""
    lines = []
    for row in rows:
        if "|" in row:
            identifier, form, tag, misc = [*row.split("|"), "_"][:4]
            row = f"{identifier}\t{form}\t_\t{tag}\tx{identifier}\t_\t_\t_\t_\t{misc}"
        lines.append(row + "\n")
    return "".join(lines)


SAMPLES = {
    "a.conllu": conllu("# text = Zoë sings", "1|Zoë|B-PER", "2|sings|O", "", "1|In|O", "2|Kano|B-LOC", ""),
    "treebank.txt": conllu("# text = Zoë sings", "1|Zoë|B-PER", "2|sings|O", "", "1|In|O", "2|Kano|B-LOC", ""),
    "a.iob2": "# sent_id = 1\n1\tZoë\tB-PER\t-\tann\n2\tsings\tO\t-\t-\n\n1\tIn\tO\t-\t-\n2\tKano\tB-LOC\t-\tann\n",
    "two-columns.iob2": "# sent_id = 1\nZoë\tB-PER\nsings\tO\n\nIn\tO\nKano\tB-LOC\n",
    "tabs.txt": "Zoë\tB-PER\nsings\tO\n\nIn\tO\nKano\tB-LOC\n",
    "numbered.txt": "1\tZoë\tB-PER\n2\tsings\tO\n\n1\tIn\tO\n2\tKano\tB-LOC\n",
    "wikiann.txt": "ha:Zoë\tB-PER\nha:sings\tO\n\nha:In\tO\nha:Kano\tB-LOC\n",
    "eng.train": "-DOCSTART- -X- O\n\nZoë NNP B-PER\nsings  VBZ O\n\n-DOCSTART- -X- O\n\nIn IN O\nKano NNP B-LOC\n",
    "comments.conll": "# id 1\tlang=ha\nZoë _ _ B-PER\nsings _ _ O\n\n# id 2 lang=ha\nIn _ _ O\nKano _ _ B-LOC\n",
    "comments.tsv": "#\tsource 1\t[2009]\tx\n1\tZoë\tB-PER\n2\tsings\tO\n\n# id = 2\n1\tIn\tO\n2\tKano\tB-LOC\n",
    "sources.tsv": "#\thttp://a.org\t[2001-03-04]\nZoë\tx\tB-PER\nsings\tx\tO\n\nIn\tx\tO\nKano\tx\tB-LOC\n",
    "declared.vrt": '<?xml version="1.0"?>\n<s>\nZoë\tB-PER\nsings\tO\n</s>\n<s>\nIn\tO\nKano\tB-LOC\n</s>\n',
    "markup.tsv": '<doc a="1">\n<s>\nZoë\tB-PER\n<g/>\nsings\tO\n</s>\n<s id=2>\nIn\tO\nKano\tB-LOC\n</s>\n</doc>\n',
    "markup.vrt": "<s>\n<name>\nZoë\tB-PER\n</name>\nsings\tO\n</s>\n<s>\nIn\tO\nKano\tB-LOC\n</s>\n",
    "quoted.txt": '"Zoë"\t"B-PER"\n"sings"\t"O"\n\n"In"\t"O"\n"Kano"\t"B-LOC"\n',
    "padded.txt": '"Zoë"\t"B-PER"\t""\n"sings"\t"O"\t""\n""\t""\t""\n"In"\t"O"\t""\n"Kano"\t"B-LOC"\t""\n',
    "markup.csv": '"<s>",""\n"Zoë","B-PER"\n"sings","O"\n"<s>",""\n"In","O"\n"Kano","B-LOC"\n',
    "quoted.dat": '"word" "tag"\n"Zoë" "B-PER"\n"sings" "O"\n\n"In" "O"\n"Kano" "B-LOC"\n',
    "chunks.txt": "Zoë NNP B-NP B-PER\nsings VBZ O O\n\nIn IN B-PP O\nKano NNP B-NP B-LOC\n",
    "slashes.txt": "Zoë/B-PER sings/O\n\nIn/O Kano/B-LOC\n",
    "underscores.txt": "Zoë_B-PER sings_O\nIn_O Kano_B-LOC\n",
    "plus.conllup": "# global.columns = FORM MY:CLASS\nZoë\tB-PER\nsings\tO\n\nIn\tO\nKano\tB-LOC\n",
    "a.json": json.dumps([{"tokens": words, "tags": tags} for words, tags in EXPECTED], indent=1),
    "array.txt": json.dumps([{"tokens": words, "tags": tags} for words, tags in EXPECTED]),
    "a.csv": "word,tag\nZoë,B-PER\nsings,O\n\nIn,O\nKano,B-LOC\n",
    "a.jsonl": '{"tokens": ["Zoë", "sings"], "tags": ["B-PER", "O"]}\n{"words":["In","Kano"],"NER":["O","B-LOC"]}\n',
}
WAYS_TO_SAVE = {
    "as it is": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "extra blank lines": lambda text: "\n \n" + text.replace("\n\n", "\n\n \t\n\n") + "\n\n",
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "trailing tabs": lambda text: text.replace("\n", "\t\n"),
    "no final newline": str.rstrip,
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_labelled(path, **options)

    return read


def pairs(sentences):
    return [(sentence.words, sentence.tags) for sentence in sentences]


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_way_a_file_is_saved_changes_nothing(read, name, way):
    assert pairs(read(name, WAYS_TO_SAVE[way](SAMPLES[name]))) == EXPECTED


def test_the_format_comes_from_the_extension_the_content_or_the_option(read):
    assert pairs(read("A.CSV.GZ", gzip.compress(SAMPLES["a.csv"].encode()))) == EXPECTED
    assert pairs(read("export", SAMPLES["a.jsonl"])) == EXPECTED
    assert pairs(read("a.conllu", SAMPLES["a.csv"], format="csv")) == EXPECTED


def test_ranges_and_empty_nodes_are_not_words_but_give_the_surface(read):
    text = conllu("1|_|SYM", "2|1  000|NUM|SpaceAfter=No", "3-4|au|_|SpaceAfter=No", "3|à|ADP", "3.1|y|X", "4|le|DET")
    (sentence,) = read("a.conllu", text)
    assert (sentence.words, sentence.tags) == (["_", "1  000", "à", "le"], ["SYM", "NUM", "ADP", "DET"])
    assert sentence.surface == [SurfaceToken("_"), SurfaceToken("1  000", 1, False), SurfaceToken("au", 2, False)]


def test_conllu_sentences_follow_the_ids_where_blank_lines_are_wrong(read):
    text = conllu("1|Zoë|B-PER", "", "2|sings|O", "1|In|O", "2|Kano|B-LOC")
    assert pairs(read("a.conllu", text)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "column", "tags"),
    [
        ("a.conllu", "XPOS", ["x1", "x2"]),
        ("a.conllu", "5", ["x1", "x2"]),
        ("eng.train", 2, ["NNP", "VBZ"]),
        ("a.iob2", 5, ["ann", "-"]),
    ],
)
def test_the_label_column_is_a_name_or_a_number(read, name, column, tags):
    assert read(name, SAMPLES[name], label_column=column)[0].tags == tags


@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
def test_naming_a_column_makes_no_words_of_comments(read, name):
    text = "#\tA\t[2001]\t\n1\tZoë\tB-PER\tO\n2\tsings\tO\tO\n\n#\tB\tX\t\n1\tIn\tO\tO\n2\tKano\tB-LOC\tO\n"
    assert pairs(read(name, text, label_column=3)) == EXPECTED


def test_conll_2009_is_read_without_its_predicted_columns_and_roles(read):
    rows = ["1 Dogs dog ? NNS ? _ _ 2 0 SBJ ? _ _ A0", "2 bark bark ? VBP ? _ _ 0 1 ROOT ? Y bark.01 _", ""]
    text = "\n".join([*rows, "1 Hi hi ? UH ? _ _ 0 0 ROOT ? _ _", ""]).replace(" ", "\t")
    assert pairs(read("a.conll", text)) == [(["Dogs", "bark"], ["NNS", "VBP"]), (["Hi"], ["UH"])]
    fields = read("a.conll", text, fields="all")[0].fields
    assert fields == {"xpos": ["NNS", "VBP"], "deprel": ["SBJ", "ROOT"], "head": ["2", "0"], "lemma": ["dog", "bark"]}


def test_words_are_kept_as_typed_and_tags_are_normalised(read):
    words = ["#", "#rain", "NA", "null", '"', "fr:", "e\u0301", "a\u2028b\x85c\x0cd", "two words", "", "\u3000"]
    assert pairs(read("a.txt", "".join(f"{word}\t E\u0301 \n" for word in words))) == [(words, ["É"] * len(words))]


def test_a_prefix_stays_unless_every_word_has_it(read):
    assert read("a.txt", "ha:a\tO\n" * 2000 + "b\tO\n")[0].words[0] == "ha:a"


def test_only_docstart_itself_is_not_a_word(read):
    assert read("a.txt", "-DOCSTART-\tO\n\n-DOCSTART-x\tO\nb\tO\n")[0].words == ["-DOCSTART-x", "b"]


@pytest.mark.parametrize(
    ("text", "words", "tags"),
    [
        ("1/2/CD Hà_Nội/Np //CH", ["1/2", "Hà_Nội", "/"], ["CD", "Np", "CH"]),
        ("rain/n|coat/n is/bez+ppo", ["rain", "coat", "is"], ["n", "n", "bez+ppo"]),
        ("New_York_B_LOC is_O big__", ["New_York", "is", "big"], ["B_LOC", "O", ""]),
    ],
)
def test_a_tag_is_joined_to_its_word_by_the_last_separator(read, text, words, tags):
    assert pairs(read("a.txt", text, format="inline")) == [(words, tags)]


def test_a_json_array_may_be_one_line_of_any_length(read):
    sentences = read("a.json", json.dumps([{"tokens": ["x" * 9000], "tags": ["X"]}] * 250))
    assert pairs(sentences) == [(["x" * 9000], ["X"])] * 250


def test_json_numbers_are_read_as_typed(read):
    assert pairs(read("a.jsonl", '{"tokens": [1.50, "", " "], "ner_tags": [0, 12, 3]}')) == [
        (["1.50", "", " "], ["0", "12", "3"])
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "holds no words"),
        ("a.conllu", "# only a comment\n", "holds no words"),
        ("a.txt", "A\tO\nboat\nsank\tO\n", r"a\.txt, line 2: 'boat' has no tag"),
        ("a.txt", "A\tO\nNew York\nsank\tO\n", "line 2: 'New York' has no tag"),
        ("a.txt", "A DT O\nboat NN\nsank VBD O\n", "line 2: .* 2 space-separated columns, but others have 3"),
        ("a.txt", "A\tO\n\x1b[2J\nb\tO\n", r"line 2: '\\x1b\[2J' has no tag"),
        ("a.txt", "The boat sank.\nNobody was hurt.\n", "no labels"),
        ("a.txt", "one\ntwo\n", "no labels"),
        ("a.conllu", conllu("1|a|_|SpaceAfter=No").replace("x1", "_"), "no labels"),
        ("a.conllu", conllu("1|a|_|NER=O"), "several fields hold tags: 'xpos', 'NER'"),
        ("a.conllu", conllu("1|a|X", "2|b|X|_\tstray"), "line 2: 11 columns, but CoNLL-U has 10"),
        ("a.conllu", "# global.columns = ID UPOS\n1\tX\n", "line 1: .*one of them FORM"),
        ("a.conllu", "# global.columns = FORM A\na\tX\n# global.columns = A FORM\n", "line 3: these are not the col"),
        ("a.tsv", "My corpus\t\n\t\na\tX\n\nb\tX\n", "line 1: 'My corpus' seems to be a title"),
        ("a.txt", "a/DT ferry/NN left now/RB ./.\n", "line 1: 'left' has no tag"),
        ("a.txt", "a DT O\n\n# O\nb NN O\n", "line 3: .*Is a tag missing"),
        ("a.txt", "a\tO\n\n#rain\nb\tO\n", "line 3: '#rain' has no tag"),
        ("a.txt", "a\tO\n<unk>\nb\tO\n", "line 2: '<unk>' has no tag"),
        ("a.tsv", "#FORMAT=WebAnno TSV 3.2\n\n1-1\t0-1\ta\t_\n", "line 1: this is WebAnno TSV.*CoNLL-U"),
        ("a.iob2", "#FORMAT=WebAnno TSV 3.2\n\n1-1\t0-1\ta\t_\n", "line 1: this is WebAnno TSV"),
        ("a.conllu", conllu("# c", "1|_|DET", "2|_|NOUN"), "line 2: this sentence has no words"),
        ("a.conllu", conllu("1|a|X", *(f"{n}|_|X" for n in range(1, 6))), "line 2: this sentence has no words"),
        ("a.csv", 'text,label\n他来,"[{""end"": 1, ""start"": 0}]"\n', "line 2: .*Label Studio.*JSON"),
        ("a.tsv", "text\tspans\n他来\t[[0, 1, 'PER']]\n", "line 2: this row holds a text and its spans"),
        ("a.json", '[\n{"tokens": ["a"], "tags": ["X"]},\n{"tokens": ["a"]\n', "line 3: .*not a whole JSON object"),
        ("a.json", '[{"tokens": ["a"], "tags": ["X"]},', "array does not end"),
        ("a.json", '[\n{"tokens":\n["a"], "tags": ["X"]},\n{"tokens": ["b"]}]', "line 4: 'b' has no tag"),
        ("a.jsonl", '{"tokens": ["a"], "tags": ["X\\tY"]}', "line 1: the tag .* holds a tab or a line break"),
        ("a.jsonl", '{"tokens": ["a"], "tags": ["X\\nY"]}', "line 1: the tag .* holds a tab or a line break"),
        ("a.csv", "word,tag\na,X\nb,X\tY\n", "line 3: the tag .* holds a tab or a line break"),
        ("a.conllu", conllu("1|a|X").replace("\t", " "), "line 1: 1 column, but CoNLL-U has 10"),
        ("a.conllu", conllu("1|a|X", "3|c|X"), "line 2: word 3 where word 2 should be"),
        ("a.conllu", conllu("1-2|ab|_", "1|a|X", "", "1|c|X"), "line 1: the words of the range '1-2'"),
        ("a.conllu", conllu("1-2|ab|_", "1|a|X"), "line 1: the words of the range '1-2'"),
        ("a.conllu", conllu("2-Jan|ab|_"), "line 1: '2-Jan' is not a CoNLL-U ID"),
        ("a.iob2", "1\tIn\n2\tKano\n", "line 1: .* Is a tag missing"),
        ("a.jsonl", '\n{"tokens": ["a", "b"], "tags": ["X"]}', "line 2: 2 words but 1 tags"),
        ("a.jsonl", '{"tokens": ["a"], "tags": ["X"]}\n{"tokens": ["b"]}', "line 2: 'b' has no tag"),
        ("a.jsonl", '{"tokens": "a b", "tags": ["X", "X"]}', "must be a list"),
        ("a.jsonl", '{"tokens": ["a"], "pos_tags": [1], "ner_tags": [2]}', "'pos_tags', 'ner_tags'"),
        ("a.jsonl", '{"tokens": ["\\ud83d"], "tags": ["X"]}', "line 1: .*half of a UTF-16 pair"),
        ("a.jsonl", '{"tokens": ["a"]}', "no labels"),
        ("a.jsonl", '{"tokens": ["a"', "line 1: .* not a whole JSON object"),
        ("a.txt", "a\tO\ncafé\tO\n".encode("latin-1"), "line 2: this is not UTF-8"),
        ("a.txt", "a\tO\n".encode("utf-16"), "line 1: this is not UTF-8"),
        ("a.txt", "a\tO\n".encode("utf-16-le"), "line 1: this is not UTF-8"),
        ("a.txt.gz", gzip.compress(b"a\tO\n" * 50, mtime=0)[:-10], "damaged, cut off"),
        ("a.txt.gz", b"a\tO\n", "not a gzip file"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(MTLSError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.conllu", {"label_column": "colour"}, "no column is named 'colour'.*'xpos'"),
        ("a.conllu", {"label_column": 0}, "counted from 1"),
        ("tabs.txt", {"label_column": 3}, "last column is number 2"),
        ("tabs.txt", {"label_column": 1}, "holds the words"),
        ("tabs.txt", {"label_column": "xpos"}, "a number from 1 to 2"),
        ("tabs.txt", {"format": "pdf"}, "unknown format 'pdf'"),
    ],
)
def test_a_wrong_option_is_refused_with_the_choices(read, name, options, message):
    with pytest.raises(MTLSError, match=message):
        read(name, SAMPLES[name], **options)


@pytest.mark.parametrize(
    ("name", "start", "piece", "count", "message"),
    [
        ("a.txt.gz", "a\tO\n", "x", 5_000_000, "line 2: .*more than 2,000,000 characters"),
        ("a.txt.gz", "a\tO\n", "\n", 300_000, "line 200002: .*blank lines"),
        ("a.conllu.gz", "", "#\n", 300_000, "line 200001: .*without a word"),
        ("a.conllu.gz", "", "#" * 1_000_000 + "\n", 51, "line 50: .*more than 50,000,000 characters"),
        ("a.txt.gz", "", "a\tO\n", 200_001, "line 200001: .*more than 200,000 words"),
        ("a.txt.gz", "a\tO\n", "x" * 10_001 + "\tO", 1, "line 2: .*more than 10,000 characters"),
        ("a.txt.gz", "a\ta", "\u0301", 100_000, "line 1: .*combining marks"),
        ("a.jsonl.gz", "", "[", 100_000, "line 1: .*not a whole JSON object"),
    ],
    ids=["line", "blank lines", "comments", "long comments", "sentence", "word", "marks", "nesting"],
)
def test_input_past_a_limit_is_refused_with_its_line(read, name, start, piece, count, message):
    with pytest.raises(MTLSError, match=message):
        read(name, gzip.compress((start + piece * count).encode(), compresslevel=1))
