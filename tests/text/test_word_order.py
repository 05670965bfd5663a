from mtls_hf.text.word_order import WordOrder


def columns(rows):
    return dict(zip(("upos", "head", "deprel", "feats"), zip(*(row.split() for row in rows), strict=True), strict=True))


# Word for word: this king's two horses field in grass green eat.
VERB_LAST = columns(
    [
        *("DET 2 det PronType=Dem", "NOUN 4 nmod:poss _", "NUM 4 nummod _", "NOUN 9 nsubj _", "NOUN 9 obl _"),
        *("ADP 5 case _", "NOUN 9 obj _", "ADJ 7 amod _", "VERB 0 root _"),
    ]
)
VERB_FIRST = columns(["VERB 0 root _", "PRON 1 nsubj _", "NOUN 1 obj _"])


def test_each_order_is_read_from_the_tree():
    order = WordOrder()
    order.add(VERB_LAST)
    assert [feature["order"] for feature in order.features().values()] == [
        *("SOV", "SV", "OV", "Postpositions", "Genitive-Noun", "Noun-Adjective", "Demonstrative-Noun", "Numeral-Noun")
    ]


def test_pronouns_do_not_count_and_a_close_race_has_no_winner():
    order = WordOrder()
    for sentence in VERB_LAST, VERB_LAST, VERB_FIRST:
        order.add(sentence)
    features = order.features()
    assert features["82A"]["counts"] == {"SV": 2}
    assert (features["83A"]["order"], features["83A"]["counts"]) == ("No dominant order", {"OV": 2, "VO": 1})


def test_inspect_reports_them_for_a_treebank_only(cli, bert, treebank, data, tmp_path):
    options = "--backbone", bert, "--picture", tmp_path / "a.png"
    assert "83A object and verb: VO (VO " in cli("inspect", treebank / "test.conllu", *options)[1]
    assert "Word order" not in cli("inspect", data / "dev.txt", *options)[1]
