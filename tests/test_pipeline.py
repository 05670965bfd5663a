import unicodedata

import evaluate
import pytest
import torch
from datasets import Dataset
from support import encode
from transformers import (
    AutoModelForTokenClassification,
    AutoProcessor,
    AutoTokenizer,
    TokenClassificationPipeline,
    pipeline,
)
from transformers.pipelines.pt_utils import KeyDataset

import mtls_hf

NOUN, VERB = "ⲁⲃⲟⲥ", "ⲇⲉⲧϥ"


@pytest.fixture(scope="module")
def pos(pos_model):
    return pipeline("token-classification", model=str(pos_model))


@pytest.fixture(scope="module")
def ner(ner_model):
    return pipeline("ner", model=str(ner_model), aggregation_strategy="simple")


def without_scores(results):
    return [{key: value for key, value in result.items() if key != "score"} for result in results]


def test_it_answers_by_word_with_offsets_into_the_original(pos):
    text = unicodedata.normalize("NFD", f"  👩🏽‍🌾 Cafés\t{NOUN}, harbours 한국어.")
    results = pos(text)
    assert [unicodedata.normalize("NFC", r["word"]) for r in results] == [
        "👩🏽‍🌾",
        "Cafés",
        NOUN,
        ",",
        "harbours",
        "한국어",
        ".",
    ]
    assert all(text[result["start"] : result["end"]] == result["word"] for result in results)
    assert results[2]["entity"] == "NOUN"


@pytest.mark.parametrize("strategy", ["simple", "first", "average", "max"])
def test_three_nouns_in_a_row_are_three_results(pos, strategy):
    results = pos(f"{NOUN} {NOUN} {NOUN}", aggregation_strategy=strategy)
    assert [(result["entity_group"], result["start"]) for result in results] == [("NOUN", 0), ("NOUN", 5), ("NOUN", 10)]


def test_an_entity_spans_its_words_in_the_original(ner):
    results = ner(f"{VERB}  {NOUN} {VERB} {NOUN} .")
    assert without_scores(results) == [
        {"entity_group": "LOC", "word": NOUN, "start": 6, "end": 10},
        {"entity_group": "LOC", "word": NOUN, "start": 16, "end": 20},
    ]


@pytest.mark.parametrize(("label", "spans"), [("I-LOC", [(0, 10)]), ("B-LOC", [(0, 4), (6, 10)]), ("O", [])])
def test_entities_are_grouped_as_the_conll_script_does(ner_model, label, spans):
    model = AutoModelForTokenClassification.from_pretrained(ner_model)
    with torch.no_grad():
        model.classifier.bias[model.config.label2id[label]] = 100
    tagger = pipeline("ner", model=model, tokenizer=AutoProcessor.from_pretrained(ner_model))
    assert [(r["start"], r["end"]) for r in tagger(f"{NOUN}  {VERB}", aggregation_strategy="first")] == spans


def test_a_part_of_speech_named_o_is_not_dropped(pos_model):
    tagger = pipeline("ner", model=str(pos_model))
    tagger.model.config.id2label[tagger.model.config.label2id["NOUN"]] = "O"
    assert [result["entity"] for result in tagger(f"{NOUN} {VERB}")] == ["O", "VERB"]


def test_a_line_of_5000_words_gets_5000_tags(pos):
    results = pos(f"{NOUN} {VERB} " * 2500, batch_size=32)
    assert [result["entity"] for result in results] == ["NOUN", "VERB"] * 2500
    assert results[-1]["end"] == 24_999


def test_given_words_are_never_split_or_merged(pos):
    words = ["New Delhi", "", "l'eau", "[SEP]", "\u200b"]
    (results,) = pos(words, is_split_into_words=True)
    assert [result["word"] for result in results] == words
    assert pos([[], words], is_split_into_words=True) == [[], results]


@pytest.mark.parametrize("side", ["left", "right"])
def test_batching_changes_no_answer(pos, pos_model, side):
    texts = [f"{NOUN * 5} {VERB * 5}", "", "a b c d e f g", f"{VERB}. {NOUN}! " * 20, " "]
    batched = pipeline("ner", model=str(pos_model), batch_size=3)
    batched.tokenizer.padding_side = side
    assert [without_scores(results) for results in batched(texts)] == [without_scores(pos(text)) for text in texts]


def test_the_stock_offset_mapping_is_accepted(pos):
    assert pos(NOUN, offset_mapping=[(0, 0), (0, 4), (0, 0)]) == pos(NOUN)


def test_other_models_get_the_stock_pipeline(bert):
    model = AutoModelForTokenClassification.from_pretrained(bert)
    assert (
        type(pipeline("ner", model=model, tokenizer=AutoTokenizer.from_pretrained(bert))) is TokenClassificationPipeline
    )


def test_stock_pipelines_for_other_tasks_batch_patches_under_left_padding(bert):
    model, processor = (
        mtls_hf.MTLSModel.from_backbone(bert),
        mtls_hf.MTLSTokenizer.from_backbone(bert, padding_side="left"),
    )
    features = pipeline("feature-extraction", model=model, tokenizer=processor)([NOUN * 5, "ⲁ ⲃ ⲅ"], batch_size=2)
    alone = model(**encode(processor, ["ⲁ", "ⲃ", "ⲅ"])).last_hidden_state
    torch.testing.assert_close(torch.tensor(features[1]), alone)


@pytest.mark.parametrize(
    ("name", "file", "metric"), [("pos_model", "test.txt", "accuracy"), ("ner_model", "ner-test.txt", "f1")]
)
def test_the_evaluator_of_evaluate_gives_our_score(request, data, name, file, metric):
    folder = request.getfixturevalue(name)
    rows = [{"tokens": sentence.words, "ner_tags": sentence.tags} for sentence in mtls_hf.read_labelled(data / file)]
    scores = evaluate.evaluator("token-classification").compute(
        AutoModelForTokenClassification.from_pretrained(folder),
        Dataset.from_list(rows),
        tokenizer=AutoProcessor.from_pretrained(folder),
        metric=mtls_hf.tagging_metric(),
    )
    assert 100 * scores[metric] == pytest.approx(mtls_hf.evaluate(folder, data / file)["score"], abs=0.01)


def test_the_installed_package_wins_over_a_checkpoints_own_code(pos_model):
    tagger = pipeline("ner", model=str(pos_model), trust_remote_code=True)
    assert {type(part).__module__.split(".")[0] for part in (tagger, tagger.model, tagger.tokenizer)} == {"mtls_hf"}


@pytest.mark.parametrize("is_calibrated", [False, True])
def test_it_warns_once_of_scores_that_are_not_calibrated(pos_model, caplog, is_calibrated):
    model = AutoModelForTokenClassification.from_pretrained(pos_model)
    if not is_calibrated:
        model.config.note_training()
    pipeline("ner", model, tokenizer=str(pos_model))(["ferry", "harbour"])
    assert caplog.text.count("not calibrated") == (not is_calibrated)


def test_lists_datasets_and_generators_get_the_answers_of_a_tagger(parser_model, treebank):
    texts = [" ".join(one.words) for one in mtls_hf.read_labelled(treebank / "test.conllu")]
    documents = mtls_hf.Tagger.from_pretrained(parser_model).annotate(texts, with_scores=True)
    expected = [[(word.text, word.score, word.fields["head"]) for word in one.words()] for one in documents]
    parser, dataset = pipeline("ner", model=str(parser_model)), Dataset.from_dict({"text": texts})
    for given in texts, KeyDataset(dataset, "text"), dataset["text"], iter(texts):
        assert [[(word["word"], word["score"], word["head"]) for word in one] for one in parser(given)] == expected


def test_a_generator_is_not_read_ahead(pos):
    texts = iter([NOUN, VERB])
    assert next(pos(texts))[0]["entity"] == "NOUN"
    assert list(texts) == [VERB]


def test_it_follows_a_change_of_the_models_weights(fast_model):
    tagger = pipeline("ner", model=str(fast_model))
    assert tagger(NOUN)[0]["entity"] == "NOUN"
    tagger.model.classifier.bias.data[tagger.model.config.label2id["VERB"]] = 100
    assert tagger(NOUN)[0]["entity"] == "VERB"


@pytest.mark.parametrize("given", [None, 3, [None], [["a"]], {"text": "a"}])
def test_what_is_no_text_is_refused(pos, given):
    with pytest.raises(mtls_hf.MTLSError, match="takes strings"):
        pos(given)


def test_a_hook_on_the_model_is_called(fast_model):
    tagger, calls = pipeline("ner", model=str(fast_model)), []
    tagger.model.mtls.register_forward_hook(lambda *_: calls.append(1))
    assert (tagger(NOUN)[0]["entity"], calls) == ("NOUN", [1])
