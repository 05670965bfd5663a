"""A tagger as a spaCy pipeline."""

import pickle
import shutil

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy import displacy
from spacy.matcher import DependencyMatcher, Matcher, PhraseMatcher
from spacy.tokens import Doc, DocBin
from support import run_python

import mtls_hf
from mtls_hf import MTLSError, Tagger
from mtls_hf.commands.spacy_pipeline.labels import label_docs
from mtls_hf.commands.spacy_pipeline.tokens import split_doc
from mtls_hf.heads.entities import EntityHead
from mtls_hf.text.document import record_answers
from mtls_hf.text.fields import Field
from mtls_hf.text.word_boundaries import Token, Word

TEXT = "Бвгян подклил мнпу. Рста позклил гдзы бвгая."


@pytest.fixture(scope="module")
def nlp(parser_model):
    return mtls_hf.to_spacy(parser_model)


def labels(doc):
    return [(t.text, t.pos_, t.tag_, t.lemma_, str(t.morph), t.head.i, t.dep_, t.ent_type_) for t in doc]


def test_a_doc_has_all_that_the_tagger_says(nlp, parser_model):
    doc, words = nlp(TEXT), list(Tagger.from_pretrained(parser_model).annotate(TEXT).words())
    assert [span.text for span in doc.sents] == ["Бвгян подклил мнпу.", "Рста позклил гдзы бвгая."]
    for token, word in zip(doc, words, strict=True):
        own = word.fields
        assert (token.idx, token.pos_, token.tag_, token.lemma_) == (word.start, own["upos"], own["xpos"], own["lemma"])
        assert set(token.morph) == set(own["feats"].split("|")) - {"_"}
        expected = (token.sent.start + own["head"] - 1, own["deprel"]) if own["head"] else (token.i, "ROOT")
        assert (token.head.i, token.dep_) == expected
    assert [(span.text, span.label_) for span in doc.ents] == [("Бвгян", "PER")]


@settings(max_examples=30, deadline=None)
@given(
    st.lists(st.sampled_from(["Рста", "позклил", ".", " ", "  ", "\n", "\r\n", "\t", "\xa0", "e\u0301", "😀", "\0"]))
)
def test_the_text_is_unchanged_and_each_sentence_is_one_tree(nlp, pieces):
    doc = nlp(text := "".join(pieces))
    assert doc.text == text
    if text.strip():
        assert all(sum(token.dep_ == "ROOT" for token in span) == 1 for span in doc.sents)
        assert [span.text for span in doc.sents] == [span.text for span in nlp.make_doc(text).sents]
        assert all(token.is_space == (token.pos_ == "SPACE") for token in doc)


class GivenAnswers:
    """For `Vino del Sur dontx`, whose words are `Vino de el Sur do ntx`."""

    heads, splitter = [EntityHead(Field("NER", True))], None

    def fill(self, documents):
        columns = {
            "upos": "VERB ADP DET PROPN AUX mine",
            "lemma": "venir de el Sur do not",
            "head": "0 3 4 1 2 5",
            "deprel": "root case det obl aux advmod",
            "NER": "O B-ORG B-LOC I-LOC B-PER I-PER",
        }
        record_answers(documents[0], {name: values.split() for name, values in columns.items()}, {})
        return documents


def test_words_that_are_not_written_out_share_a_token_which_follows_the_one_nearest_the_root(nlp):
    spans = {(0, 4): "Vino", (5, 8): "de el", (9, 12): "Sur", (13, 18): "do ntx"}
    tokens = [Token(*span, tuple(Word(word, *span) for word in words.split())) for span, words in spans.items()]
    label_docs(GivenAnswers(), [doc := split_doc(nlp.vocab, "Vino del Sur dontx", [tokens])])
    assert doc.text == "Vino del Sur dontx"
    assert [(token.text, token.tag_, token.head.i, token.dep_) for token in doc] == [
        ("Vino", "VERB", 0, "ROOT"),
        ("del", "DET", 2, "det"),
        ("Sur", "PROPN", 0, "obl"),
        ("do", "AUX", 1, "aux"),
        ("ntx", "mine", 3, "advmod"),
    ]
    assert [(span.text, span.label_) for span in doc.ents] == [("del", "ORG"), ("dontx", "PER")]
    (copy,) = DocBin().from_bytes(DocBin(docs=[doc], store_user_data=True).to_bytes()).get_docs(nlp.vocab)
    assert [(word["text"], word["upos"]) for word in copy[1]._.mtls_words] == [("de", "ADP"), ("el", "DET")]


def test_pipe_labels_a_batch_in_one_call_and_keeps_the_order(nlp, monkeypatch):
    texts, sizes, fill = [TEXT, "", "Рста позклил.", " \n", TEXT[:19]], [], Tagger.fill
    expected = [labels(nlp(text)) for text in texts]
    monkeypatch.setattr(Tagger, "fill", lambda self, documents: sizes.append(len(documents)) or fill(self, documents))
    results = list(nlp.pipe(zip(texts, range(5), strict=True), as_tuples=True))
    assert [(labels(doc), number) for doc, number in results] == list(zip(expected, range(5), strict=True))
    assert sizes == [3]


def test_displacy_and_the_matchers_work_on_it(nlp):
    doc = nlp(TEXT)
    assert "nsubj" in displacy.render(doc, style="dep")
    assert "PER" in displacy.render(doc, style="ent")
    matcher, phrases, trees = Matcher(nlp.vocab), PhraseMatcher(nlp.vocab), DependencyMatcher(nlp.vocab)
    matcher.add("clause", [[{"ENT_TYPE": "PER"}, {"POS": "VERB", "MORPH": {"IS_SUPERSET": ["Tense=Past"]}}]])
    phrases.add("end", [nlp.make_doc("мнпу.")])
    subject = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "subject", "RIGHT_ATTRS": {"DEP": "nsubj"}}
    trees.add("subject", [[{"RIGHT_ID": "verb", "RIGHT_ATTRS": {"DEP": "ROOT"}}, subject]])
    assert [doc[start:end].text for _, start, end in matcher(doc) + phrases(doc)] == ["Бвгян подклил", "мнпу."]
    assert [tokens for _, tokens in trees(doc)] == [[1, 0], [5, 4]]


def test_the_component_keeps_the_tokens_and_names_that_it_is_given(nlp, parser_model):
    own = spacy.blank("xx")
    own.add_pipe("entity_ruler").add_patterns([{"label": "MINE", "pattern": "Бвгян подклил"}])
    own.add_pipe("mtls_hf", config={"model": str(parser_model)})
    doc = own(TEXT)
    assert [label[:-1] for label in labels(doc)] == [label[:-1] for label in labels(nlp(TEXT))]
    assert [span.label_ for span in doc.ents] == ["MINE"]
    assert [token.text for token in nlp(Doc(nlp.vocab, ["Рста позклил", "мнпу."]))] == ["Рста позклил", "мнпу."]


def test_a_tagger_of_one_field_sets_only_that(fast_model):
    doc = mtls_hf.to_spacy(fast_model)("ⲁϥⲥⲱⲧⲙ  ⲉⲡⲛⲟⲩⲧⲉ .")
    assert doc.has_annotation("TAG", require_complete=True)
    assert not any(map(doc.has_annotation, ["DEP", "LEMMA", "MORPH", "ENT_IOB"]))


def test_a_saved_pipeline_holds_its_model_and_is_found_by_the_entry_points(nlp, parser_model, tmp_path):
    own = mtls_hf.to_spacy(model := shutil.copytree(parser_model, tmp_path / "model"))
    with pytest.raises(MTLSError, match="inside its model"):
        own.to_disk(model / "pipeline")
    own.to_disk(tmp_path / "pipeline")
    shutil.rmtree(model)
    spacy.load(tmp_path / "pipeline").to_disk(tmp_path / "pipeline")
    script = """import spacy, sys
nlp = spacy.load(sys.argv[1])
print("mtls_hf.tagger" in sys.modules, *(token.dep_ for token in nlp(sys.argv[2])))"""
    assert run_python("-c", script, tmp_path / "pipeline", TEXT).split() == ["False", *(t.dep_ for t in nlp(TEXT))]
    assert labels(pickle.loads(pickle.dumps(nlp))(TEXT)) == labels(nlp(TEXT))


def test_the_ready_model_takes_a_language_or_tells_that_of_each_text():
    french, russian = "Le chat de la voisine dort dans le jardin avec les enfants.", "Я не знаю, что он сказал на это."
    docs = list(mtls_hf.to_spacy(fast=True).pipe([french, russian, french]))
    assert [doc._.mtls_language for doc in docs] == ["fra", "rus", "fra"]
    doc = mtls_hf.to_spacy(language="Russian", fast=True)(french)
    assert (doc.lang_, doc._.mtls_language, doc.has_annotation("DEP")) == ("ru", "rus", True)
    with pytest.raises(MTLSError, match="Did you mean French"):
        mtls_hf.to_spacy(language="Frensh", fast=True)


def test_without_spacy_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("mtls_hf.commands.spacy_pipeline.find_spec", lambda name: None)
    with pytest.raises(MTLSError, match="pip install spacy"):
        mtls_hf.to_spacy()
