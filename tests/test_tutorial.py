import re
import shlex
from pathlib import Path

from correcting_support import correcting
from treebank_support import invented_treebank

import mtls_hf
from mtls_hf.data.entry import Entry

PAGE = Path(__file__).parent.parent / "docs" / "tutorial.md"
FILES = {"texts/story 1.txt": 15, "texts/story 2.txt": 15, "other.txt": 5}


def check(tab, right, count):
    """As the tutorial's reader would. Returns how many labels she had to change."""
    changes = 0
    for _ in range(count):
        gold = right[tuple(tab.sentence["values"]["form"])]
        for column in "upos", "head", "deprel":
            for word, value in enumerate(gold.values(column), 1):
                if tab.sentence["values"][column][word - 1] != value:
                    changes += 1
                    assert tab.set(word, column, value) is None
        assert tab("accept") is None
    return changes


def test_the_tutorial_leads_from_raw_text_to_a_corrected_corpus(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts").mkdir()
    right = {}
    for seed, (name, count) in enumerate(FILES.items()):
        # In Georgian letters, as a language that the ready model does not know.
        treebank = re.sub("[А-я]", lambda letter: chr(0x10D0 + ord(letter[0]) % 32), invented_treebank(count, seed))
        entries = list(map(Entry.parse, treebank.strip().split("\n\n")))
        Path(name).write_text("\n".join(entry.text for entry in entries), encoding="utf-8")
        right |= {tuple(entry.forms): entry for entry in entries}
    monkeypatch.setattr("mtls_hf.tagger.choosing.LEAST_CONFIDENCE", 1.1)
    monkeypatch.setattr("mtls_hf.commands.correct.learning._QUICK_STEPS", 100)
    monkeypatch.setattr("mtls_hf.training.planning.budgets._MOST_EPOCHS", 12)

    lines = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)).splitlines()
    start, go_on, train, doubts, test, evaluate, predict = (shlex.split(line)[1:] for line in lines)
    with correcting(*start[1:]) as tab:
        assert not any(tab.sentence["values"]["upos"])
        from_blank = check(tab, right, 10)
        tab("learn")
        tab.wait_for_learning()
        assert check(tab, right, 10) < from_blank / 2
    with correcting(*go_on[1:]) as tab:
        assert (tab.sentence["done"], tab.sentence["total"]) == (20, 30) and all(tab.sentence["values"]["upos"])
        check(tab, right, 10)
    assert [cli(*command)[0] for command in (train, doubts)] == [0, 0]
    with correcting(*test[1:]) as tab:
        check(tab, right, 5)
    assert [cli(*command)[0] for command in (evaluate, predict)] == [0, 0]

    corpus = mtls_hf.read_labelled("corpus.conllu", fields="all")
    assert len(corpus) == 30 and not re.search("unchecked|model", Path("corpus.conllu").read_text(encoding="utf-8"))
    assert all(one.fields[name] == right[tuple(one.words)].values(name) for one in corpus for name in one.fields)
    assert len(mtls_hf.read_labelled("parsed/story 2.conllu")) == 15
