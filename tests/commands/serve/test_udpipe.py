"""UDPipe's REST protocol."""

from urllib.parse import quote

import conllu
import pytest
from serving_support import (  # noqa: F401
    EVERYTHING,
    FORM,
    FRENCH,
    TEXT,
    UNKNOWN,
    ask,
    process,
    ready,
    result,
    server,
    serving,
)
from treebank_support import blanked, invented_treebank
from udapi.core.document import Document
from udapi.core.root import Root
from udapi.tool.udpipeonline import UDPipeOnline

import mtls_hf

MULTIPART = "multipart/form-data; boundary=b"


def filled(text):
    """The columns, counted from 0, that some word has a value in."""
    rows = [line.split("\t") for line in text.splitlines() if line[:1].isdigit()]
    return {column for row in rows for column in range(2, 9) if row[column] != "_"}


def forms(text):
    return [[word["form"] for word in sentence] for sentence in conllu.parse(text)]


def parts(*named, end=b"--b--\r\n"):
    opening = b"--b\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n"
    return b"".join(opening % part for part in named) + end


def test_get_a_form_and_multipart_all_give_what_predict_does(server, parser_model):
    expected = "# newdoc\n" + "".join(mtls_hf.predict(parser_model, sentence=TEXT))
    answer = 200, {"model": "parser", "acknowledgements": [], "result": expected}
    assert ask(server, f"/process?tokenizer&tagger&parser&data={quote(TEXT)}") == answer
    assert process(server, TEXT, model="english-ewt-ud-2.15-241121", **EVERYTHING) == answer
    upload = parts((b'name="data"; filename="a.txt"', TEXT.encode()), (b'name="tagger"', b""), (b'name="parser"', b""))
    assert ask(server, "/process?tokenizer", upload, MULTIPART) == answer
    listed = {"models": {"parser": ["tokenizer", "tagger", "parser"]}, "default_model": "parser"}
    assert ask(server, "/models") == ask(server, "/models", "") == (200, listed)


@pytest.mark.parametrize(("steps", "columns"), [([], set()), (["tagger"], {2, 3, 4, 5}), (["parser"], {6, 7})])
def test_each_step_fills_its_own_columns_and_the_rest_of_conllu_stays(server, steps, columns):
    steps = dict.fromkeys(steps, "")
    split = result(server, TEXT, tokenizer="", **steps)
    assert (filled(split), "NER=" in split) == (columns, "tagger" in steps)
    given = "# a remark\n" + blanked(invented_treebank(3, seed=5), columns)
    answer = result(server, given, **steps)
    assert filled(answer) == {2, 3, 4, 5, 6, 7}
    assert blanked(answer, columns | {9}) == blanked(given, {9})


def test_the_tokenizers_options(server):
    text = "\n Рста  позклил. Бвгян подклил.\n\nРста\tпозклил."
    assert len(forms(result(server, text, tokenizer=""))) == 3
    assert list(map(len, forms(result(server, text, tokenizer="presegmented")))) == [6, 3]
    assert r"SpacesAfter=\s\s" in result(server, text, input="tokenizer=ranges")
    answer = result(server, text, tokenizer="normalized_spaces;ranges")
    assert "Spaces" not in answer
    words = [word for sentence in conllu.parse(answer) for word in sentence]
    spans = [slice(*map(int, word["misc"]["TokenRange"].split(":"))) for word in words]
    assert [text[span] for span in spans] == [word["form"] for word in words] and len(words) == 9


def test_horizontal_and_vertical_keep_the_given_words(server):
    horizontal, vertical = "# New\xa0York a.b\n<b>\n\nc _\n", "#\nNew York\na.b\n\n<b>\n\n\nc\n_\n\n"
    words = [["#", "New York", "a.b"], ["<b>"], ["c", "_"]]
    for name, data in ("horizontal", horizontal), ("vertical", vertical.replace("b\n", "b\tignored\r\n")):
        parsed = result(server, data, input=name, tagger="", parser="")
        assert forms(parsed) == words
        for source in {"data": data, "input": name}, {"data": parsed}:
            assert result(server, **source, output="horizontal=paragraphs") == horizontal
            assert result(server, **source, output="vertical=paragraphs") == vertical
    assert result(server, horizontal, input="horizontal", output="horizontal") == horizontal.replace("\n\n", "\n")


@pytest.mark.parametrize("way", [{}, {"tokenizer": ""}, {"input": "horizontal"}, {"input": "vertical"}])
def test_no_words_give_no_sentence(server, way):
    assert [result(server, data, tagger="", **way).strip() for data in ("", " \n\n")] == ["", ""]


@pytest.mark.parametrize(
    ("body", "content_type", "message"),
    [
        ("tokenizer=", FORM, "`data` is missing"),
        ("data=Plain+text&tagger=", FORM, "data, line 1: 1 column, but CoNLL-U has 10"),
        ("data=Plain+text", FORM, "add the parameter `tokenizer`"),
        ("data=a&input=xml", FORM, "no input format 'xml'"),
        ("data=a&tokenizer=&output=matxin", FORM, "no output format 'matxin'"),
        ("data=caf%E9&tokenizer=", FORM, "not UTF-8"),
        (f"data=a%0A{'a' * 10_001}&input=horizontal", FORM, "line 2: the word"),
        (parts((b'name="data"; filename="a"', b"caf\xe9")), MULTIPART, "not UTF-8"),
        (parts((b'name="data"', b"a"), end=b""), MULTIPART, "cut off"),
        (b"no parts", MULTIPART, "cannot be read"),
        (b"no boundary", "multipart/form-data", "cannot be read"),
        ('{"data": "a"}', "application/json", "Content-Type"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_mistakes_are_plain_text_400s(server, body, content_type, message):
    status, text = ask(server, "/process", body, content_type)
    assert status == 400 and message in text and "--" not in text


def test_a_tagger_without_trees_has_no_parser(fast_model):
    with serving(model=str(fast_model)) as own:
        assert ask(own, "/models")[1]["models"] == {"fast": ["tokenizer", "tagger"]}
        assert process(own, TEXT, **EVERYTHING) == (400, "the model 'fast' has no parser. Leave that parameter out.")
        split = result(own, TEXT, tokenizer="")
        assert result(own, split, tagger="") == result(own, TEXT, tokenizer="", tagger="") != split


def test_udapis_client_needs_only_the_address(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    client = UDPipeOnline("en", server=server.url.rstrip("/"))
    assert client.list_models() == ["parser"]
    assert client.segment_text(TEXT) == ["Бвгян подклил мнпу.", "Рста позклил гдзы бвгая."]
    assert client.perform_request({"data": TEXT, **EVERYTHING}) == result(server, TEXT, **EVERYTHING)
    (root := Root()).text = TEXT
    first, second = client.tokenize_tag_parse_tree(root, resegment=True)
    expected = [("PROPN", 2, "nsubj"), ("VERB", 0, "root"), ("NOUN", 2, "obj"), ("PUNCT", 2, "punct")]
    assert [(node.upos, node.parent.ord, node.deprel) for node in first.descendants] == expected
    assert second.text == "Рста позклил гдзы бвгая."
    (document := Document()).from_conllu_string(blanked(gold := invented_treebank(2, seed=0), range(2, 8)))
    client.tag_parse_tree(tree := next(document.trees))
    assert [node.upos for node in tree.descendants] == [word["upos"] for word in conllu.parse(gold)[0]]
    client.process_document(document, ranges=True)
    assert [tree.descendants[0].misc["TokenRange"][:2] == "0:" for tree in document.trees] == [True, False]


def test_the_ready_models_languages_answer_to_udpipes_names(ready):
    listed = ask(ready, "/models")[1]
    assert listed["default_model"] == "auto" and listed["models"]["french"] == ["tokenizer", "tagger", "parser"]
    assert len(listed["models"]) == len(mtls_hf.languages(fast=True)) + 2
    names = dict.fromkeys(["french-gsd-ud-2.15-241121", "french-sequoia", "French", "fra", "fre", "fr"], "french")
    names |= {"fr_gsd": "french", "": "french", "auto": "french", "guess": "guess"}
    names |= {"ancient_greek-perseus-ud-2.15": "ancient_greek", "norwegian-bokmaal-ud-2.15": "norwegian_bokmål"}
    assert {name: process(ready, FRENCH, model=name, tokenizer="")[1]["model"] for name in names} == names
    answer = process(ready, FRENCH, **EVERYTHING)[1]
    assert "UD_French" in answer["acknowledgements"][0] and "model-labelled" in answer["result"].lower()
    assert filled(result(ready, FRENCH, model="guess", **EVERYTHING)) == {3, 6, 7}


def test_an_unknown_language_is_refused_with_what_to_do(ready):
    for name in "old_french-profiterole-ud-2.15", "swedish_sign_language", "hy", "-":
        status, text = process(ready, FRENCH, model=name, **EVERYTHING)
        assert status == 400 and "there is no model" in text
    status, text = process(ready, UNKNOWN, **EVERYTHING)
    assert status == 400 and "`guess` to label it anyway" in text and "--" not in text
