import json
import os
import re
from pathlib import Path

import pytest
from correcting_support import Tab, conllu, correcting
from support import refusal
from treebank_support import blanked, invented_treebank

import mtls_hf
from mtls_hf.commands.correct import opening
from mtls_hf.tagger.choosing import LanguageTaggers, UnknownLanguageError

ONE = "# sent_id = {0}\n1 dogs{0} dog NOUN _ _ 2 nsubj\n2 bark bark VERB _ _ 0 root\n3 . . PUNCT _ _ 2 punct"


@pytest.fixture(autouse=True)
def _in_an_unknown_language(monkeypatch):
    def refuse(*_):
        raise UnknownLanguageError

    monkeypatch.setattr(LanguageTaggers, "for_text", refuse)


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "a.conllu").write_text(conllu(*map(ONE.format, "abc")), encoding="utf-8")
    return path


@pytest.fixture
def texts(tmp_path):
    lines = re.findall("# text = (.*)", invented_treebank(12, 7))
    (path := tmp_path / "texts.txt").write_text("\n".join(lines), encoding="utf-8")
    return path


def test_only_the_changed_sentence_is_written_anew_and_undo_restores_every_byte(file):
    first, second, third = (conllu(ONE.format(name)).replace("\n", "\r\n").encode() for name in "abc")
    first, third = b"\xef\xbb\xbf# title\r\n\r\n" + first + b" \r\n", third.rstrip()
    file.write_bytes(original := first + second + third)
    file.chmod(0o640)
    (link := file.with_name("link.conllu")).symlink_to(file)
    with correcting(link) as tab:
        tab("show", index=1)
        assert tab.sentence["state"] == "given" and tab.set(1, "lemma", " hot\tdog ") is None
        changed = second.replace(b"\tdog\t", b"\thot dog\t").replace(b"= b\r\n", b"= b\r\n# unchecked = lemma\r\n")
        assert file.read_bytes() == first + changed + third
        assert [tab("join_sentences"), tab("show", index=0), tab("split_sentence", word=2)] == [None] * 3
        last = file.read_bytes()
        assert [tab("undo") for _ in range(4)] == [None] * 3 + ["There is nothing to undo."]
        assert file.read_bytes() == original
        assert [tab("redo") for _ in range(3)] == [None] * 3 and file.read_bytes() == last
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o640 and len(list(file.parent.iterdir())) == 2


def test_a_second_tab_and_another_program_lose_nothing(file):
    with correcting(file) as tab:
        other = Tab(tab.server)
        other("show")
        assert other.set(1, "upos", "PROPN") is None
        assert "another tab" in tab.set(2, "upos", "AUX")
        assert tab.sentence["values"]["upos"] == ["PROPN", "VERB", "PUNCT"]

        file.write_text(conllu("1 new _ X") + file.read_text())
        assert tab.set(2, "upos", "AUX") is None and tab.sentence["index"] == 1

        status = file.stat()  # an edit that changes neither the size nor the time
        file.write_text(file.read_text().replace("dogsc", "catsc"))
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert tab.set(3, "upos", "SYM") and tab.set(3, "upos", "SYM") is None
    assert all(part in file.read_text() for part in ("new", "catsc", "PROPN", "AUX", "SYM"))


def test_a_failed_write_leaves_the_file_whole(file, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = file.read_bytes()
    with correcting(file) as tab:
        monkeypatch.setattr(os, "fsync", full)
        assert "not saved" in tab.set(1, "upos", "X") and tab.sentence["values"]["upos"][0] == "NOUN"
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]


def test_a_broken_tree_or_label_is_never_accepted(file):
    with correcting(file, "--fields", "all,feats,NER") as tab:
        for word, column, value, message in [
            (2, "head", "1", "cycle"),
            (1, "head", "0", "2 roots"),
            (3, "head", "", "no head"),
            (3, "deprel", "", "no relation"),
            (3, "deprel", "root", "cannot be root"),
            (2, "deprel", "obj", "needs the relation root"),
        ]:
            assert tab.set(word, column, value) is None and message in tab("accept")
            assert len(mtls_hf.read_labelled(file, fields="all")) == 3  # the file can be trained on meanwhile
            tab("undo")
        before = file.read_bytes()
        bad = [("head", "1"), ("head", "9"), ("upos", "A B"), ("feats", "Plural"), ("NER", "PER"), ("xpos", "N")]
        assert all(tab.set(1, *case) for case in bad) and tab.set(7, "upos", "X") and file.read_bytes() == before
        assert [tab.set(1, "feats", "Number=Plur Case=Nom"), tab.set(1, "NER", "B-PER"), tab("accept")] == [None] * 3
    fields = mtls_hf.read_labelled(file, fields="all")[0].fields
    assert (fields["feats"][0], fields["NER"]) == ("Case=Nom|Number=Plur", ["B-PER", "O", "O"])


def test_only_accepted_fields_are_gold(parser_model, texts, tmp_path, caplog):
    file = tmp_path / "out.conllu"
    with correcting(texts, "--output", file, "--model", parser_model) as tab:
        assert file.read_text().count("# unchecked = words upos xpos NER feats deps lemma\n") == 12
        assert (
            tab.sentence["likeliest"]["upos"][1][0][0] == "VERB" and tab.sentence["likeliest"]["head"][0][0][0] == "2"
        )
        with pytest.raises(mtls_hf.MTLSError, match="has been accepted yet"):
            mtls_hf.read_labelled(file)
        assert tab("accept") is None and tab.sentence["index"] == 1
    with correcting(texts, "--output", file, "--model", parser_model, "--fields", "upos") as tab:
        assert tab.sentence["index"] == 1 and tab.sentence["columns"] == ["form", "upos"]
        assert [tab.set(1, "upos", "X"), tab("accept"), tab.set(1, "upos", "X")] == [None] * 3
    whole, tagged = mtls_hf.read_labelled(file, fields="all")
    assert all(map(all, whole.fields.values())) and not whole.is_model_labelled
    assert tagged.tags[0] == "X" and [name for name, cells in tagged.fields.items() if any(cells)] == ["upos"]
    assert "10 of its 12 sentences" in caplog.text and "lemma in 1 more" in caplog.text


def test_a_file_from_suggest_counts_whole_until_correct_has_written_to_it(cli, parser_model, texts, tmp_path):
    file = tmp_path / "out.conllu"
    mtls_hf.suggest(parser_model, texts, count=3, fields="upos,deps", output=file)
    assert re.search(r"(?m)^2\t\w+\t_\tVERB\t_\t_\t0\troot\t_\t", file.read_text()) and "NER" not in file.read_text()
    training = "finetune", "--fast", "--from-scratch", "--train", file, "--output", tmp_path / "model", "--dry-run"
    assert "has been changed since" in cli(*training)[2]
    first, second, third = file.read_text().split("\n\n")[:3]
    file.write_text("\n\n".join([first, second, third.replace("VERB", "AUX"), ""]))
    assert "has been changed since" not in cli(*training)[2] and len(mtls_hf.read_labelled(file)) == 3
    with correcting(file) as tab:
        assert tab.sentence["done"] == 1 and tab("accept") is None
    assert f"\n\n{second}\n\n" in file.read_text()
    assert [sentence.tags[1] for sentence in mtls_hf.read_labelled(file)] == ["VERB", "AUX"]
    assert "has not learned" in refusal(cli("suggest", "--model", parser_model, texts, "--fields", "Gloss"))


def test_the_page_asks_whose_unmarked_labels_are(file):
    before = file.read_bytes()
    with correcting(file) as tab:
        assert tab.sentence["asksAboutLabels"] and tab("distrust") is None
        assert tab.sentence["done"] == 0 and not tab.sentence["asksAboutLabels"]
        assert tab("undo") is None and file.read_bytes() == before
        assert [tab("redo"), tab("accept")] == [None] * 2
    assert [sentence.words[0] for sentence in mtls_hf.read_labelled(file)] == ["dogsa"]


def test_unchecked_covers_the_other_fields_of_a_sentence_that_was_worked_on(file):
    with correcting(file, "--fields", "upos") as tab:
        assert [tab("trust"), tab("accept"), tab("show", index=1), tab.set(1, "upos", "X")] == [None] * 4
    with correcting(file) as tab:
        assert not tab.sentence["asksAboutLabels"]
    with correcting(file, "--unchecked") as tab:
        assert tab.sentence["done"] == 0
    (sentence,) = mtls_hf.read_labelled(file, fields="all")
    assert sentence.words[0] == "dogsa" and list(sentence.fields) == ["upos"]


def test_learning_labels_the_untouched_sentences_and_keeps_the_edited_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("mtls_hf.commands.correct.learning._QUICK_STEPS", 30)
    file = tmp_path / "a.conllu"
    file.write_text(
        invented_treebank(20, 0) + re.sub(r"NER=[\w-]+", "A=b", blanked(invented_treebank(9, 1), range(2, 8)))
    )
    with correcting(file, "--fast", "--fields", "upos") as tab:
        assert tab.sentence["index"] == 20 and "no labels yet" in tab("accept")
        tab.set(1, "upos", "INTJ")
        before = file.read_bytes()
        assert [tab("learn"), tab("stop")] == [None] * 2
        tab.wait_for_learning()
        assert tab.learning["round"] == 0 and list(tmp_path.iterdir()) == [file]
        tab("learn")
        assert any(0 < (share or 0) < 1 for share in tab.wait_for_learning())
        assert json.loads((tmp_path / "a-model" / "training.json").read_text())["train"]["sentences"] == 20
        assert (tab.learning["learned"], tab.learning["held"]) == (20, 4) and tab.learning["scores"]["UPOS"] > 50
        assert tab.sentence["values"]["upos"][:2] == ["INTJ", ""] and tab.sentence["isRanked"]
        tab("skip")
        shown = tab.sentence["values"]
        assert all(shown["upos"]) and file.read_bytes() == before and tab("accept") is None
    assert {one.words[0]: one.tags for one in mtls_hf.read_labelled(file)}[shown["form"][0]] == shown["upos"]
    assert opening.adviser_for_file(opening.open_file(file), [], None, {}).replaces_labels  # the next start finds it


def test_learning_replaces_no_other_folder(file):
    (file.parent / "a-model").mkdir()
    with correcting(file) as tab:
        assert "holds something else" in tab("learn")


def test_a_table_of_texts_and_a_table_of_tags_both_become_conllu(tmp_path):
    (tmp_path / "texts.csv").write_text("id,story\n1,Aa bb.\n2,Cc dd.\n")
    with correcting(
        tmp_path / "texts.csv", "--fast", "--text-column", "story", "--output", tmp_path / "a.conllu"
    ) as tab:
        assert tab.sentence["values"]["form"] == ["Aa", "bb", "."] and "row" in tab.sentence["notes"][0]
    (tmp_path / "tags.tsv").write_text("Aa\tNOUN\nbb\tVERB\n")
    with correcting(tmp_path / "tags.tsv", "--fast", "--output", tmp_path / "b.conllu") as tab:
        assert tab.sentence["values"]["upos"] == ["NOUN", "VERB"]


def test_a_faulty_sentence_names_its_line_and_the_others_stay_open(file):
    file.write_text(file.read_text().replace("dogsb\t", "dogsb "))
    with correcting(file) as tab:
        tab("show", index=1)
        assert "a.conllu, line 7: 9 columns" in tab.sentence["fault"]
        assert tab("find", value="dogsc") is None and tab.set(1, "upos", "X") is None


def test_bad_requests_change_nothing(file):
    with correcting(file) as tab:
        bodies = ["[]", "{", '{"index": "1"}', '{"path": "b"}', '{"value": "\\ud800"}']
        assert [tab.post(body)[0] for body in bodies] == [400] * 5
        assert Tab(tab.server, **{"Content-Type": "text/plain"}).post("{}")[0] == 415
        assert Tab(tab.server, Origin="http://other.example").post("{}")[0] == 403
        assert Tab(tab.server, Host="other.example").post("{}")[0] == 403
        assert tab("accept", version="0") and "no action" in tab("delete")
    assert file.read_text() == conllu(*map(ONE.format, "abc"))


def test_beyond_this_computer_the_page_needs_its_key(file, monkeypatch):
    monkeypatch.setattr("mtls_hf.commands.correct.correction.is_loopback", lambda host: False)
    monkeypatch.setattr("secrets.token_urlsafe", lambda size: "k")
    with correcting(file, **{"X-Key": "k"}) as tab:
        assert Tab(tab.server).post("{}")[0] == Tab(tab.server, **{"X-Key": "j"}).post("{}")[0] == 403


def test_what_cannot_be_corrected_is_refused_with_the_way_out(cli, file, texts):
    assert "--output corpus.conllu" in refusal(cli("correct", texts))
    assert "already exists" in refusal(cli("correct", texts, "--output", file))
    assert "must end in .conllu" in refusal(cli("correct", texts, "--output", file.with_suffix(".tsv")))
    assert "no such file" in refusal(cli("correct", Path(file.parent, "none.conllu")))
    assert "--fields takes" in refusal(cli("correct", file, "--fields", "head"))
