import gzip
import json
import sys
import unicodedata

import pytest
from support import invented_sentences, write_columns

import mtls_hf
from benchmarks import grid
from benchmarks.experiments import accuracy, baselines, correcting, speed, treebanks, variations
from benchmarks.tables import write as tables
from benchmarks.tables.language_table import language_table


@pytest.fixture
def run(bert, tmp_path, monkeypatch):
    for language, seed in (("eng", 0), ("tam", 1)):
        (folder := tmp_path / "data" / "ner" / language).mkdir(parents=True)
        for split, count in (("train", 12), ("dev", 3), ("test", 20)):  # the first 12 test sentences are in train
            plain = write_columns(folder / "plain", invented_sentences(count, seed, entities=True))
            (folder / f"{split}.txt.gz").write_bytes(gzip.compress(plain.read_bytes()))
    monkeypatch.setitem(grid.SYSTEMS, grid.NO_CONTEXT, {"backbone": str(bert), "context_layers": 0})
    monkeypatch.setitem(grid.SYSTEMS, "plain-bert", {"backbone": str(bert), "preset": "plain"})
    monkeypatch.setattr("mtls_hf.training.planning.budgets.FEWEST_STEPS", 1)
    monkeypatch.setattr(accuracy, "current_commit", lambda: "abc")  # the tests may run outside a clone

    def run(*options):
        folders = [tmp_path / "data", tmp_path / "work", "--records", tmp_path / "records"]
        accuracy.main([*map(str, folders), "--task", "ner", "--language", "tam", *options])
        return {path.stem: json.loads(path.read_bytes()) for path in (tmp_path / "records").iterdir()}

    return run


def test_a_baseline_gets_the_same_budget_and_a_recorded_cell_is_not_run_again(run, tmp_path, monkeypatch):
    records = run("--system", "no-context", "plain-bert", "--setting", "fine-tune", "zero-shot", "10-sentences")
    assert len(records) == 6
    for setting in ("fine-tune", "zero-shot", "10-sentences"):
        ours, plain = (records[f"ner_{setting}_{system}_tam_0"]["training"] for system in ("no-context", "plain-bert"))
        assert (ours["steps"], ours["train"]) == (plain["steps"], plain["train"])
    assert records["ner_10-sentences_no-context_tam_0"]["training"]["train"]["sentences"] == 10

    model, test = tmp_path / "work" / "ner_fine-tune_no-context_tam_0", invented_sentences(20, 1, entities=True)
    for key, sentences in (("score", test), ("score_on_new", test[12:])):
        expected = mtls_hf.evaluate(model, write_columns(tmp_path / "test.txt", sentences))["score"]
        assert records[model.name][key] == expected

    monkeypatch.delattr(accuracy.Runner, "run")
    assert run("--system", "no-context") == records


def test_the_crf_learns_endings_that_the_lookup_cannot_and_both_are_scored_on_new_sentences(run, tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "current_commit", lambda: "abc")
    folders = [tmp_path / "data", "--records", tmp_path / "records"]
    baselines.main([*map(str, folders), "--task", "ner", "--language", "tam", "--setting", "fine-tune", "10-sentences"])
    records = {path.stem: json.loads(path.read_bytes()) for path in (tmp_path / "records").iterdir()}
    crf, lookup = (records[f"ner_fine-tune_{system}_tam_0"] for system in grid.BASELINES)
    assert crf["score_on_new"] > 80
    assert lookup["score_on_new"] == 0 < lookup["score"]  # nearly every word has a new stem
    assert records["ner_10-sentences_crf_tam_0"]["training"]["train"]["sentences"] == 10


def test_variations_change_a_third_of_the_words_in_the_way_that_they_name():
    changed = {name: {*variations.varied([["νό", "."] * 30], name)[0]} - {"νό", "."} for name in variations.VARIATIONS}
    assert (changed["look-alike letter"], changed["marks dropped"]) == ({"vό"}, {"νο"})
    assert changed["unseen character"] == {"\ufffdό", "ν\ufffd"}
    assert {len(unicodedata.normalize("NFD", word)) for word in changed["mark added"]} == {4}
    assert 80 < variations.varied([["νό"] * 300], "marks dropped")[0].count("νο") < 120


def test_a_treebank_record_has_both_inputs_and_the_published_figures(treebank, tmp_path, monkeypatch):
    (folder := tmp_path / "data" / "xyz").mkdir(parents=True)
    for split in "train", "dev", "test":
        (folder / f"{split}.conllu.gz").write_bytes(gzip.compress((treebank / "test.conllu").read_bytes()))
    header = "language,system,input,words,sentences,upos,ufeats,lemmas,uas,las"
    (folder.parent / "published.csv").write_text(
        f"{header}\nxyz,Peer,gold tokens,,,,,,,50\nabc,Peer,raw text,,,,,,,1\n"
    )
    monkeypatch.setitem(grid.SYSTEMS, grid.FAST, {"fast": True, "max_steps": 2})
    monkeypatch.setattr(accuracy, "current_commit", lambda: "abc")
    treebanks.main([*map(str, [folder.parent, tmp_path / "work", "--records", tmp_path]), "--system", "fast"])
    record = json.loads((tmp_path / "fast_xyz.json").read_bytes())
    assert record["published"] == {"given words": {"Peer": {"LAS": 50}}, "running text": {}}
    assert record["scores"]["running text"] == {"Words": 100, "Sentences": 100, **record["training"]["scores"]}


def test_the_steps_of_building_a_corpus_choose_sentences_and_find_swapped_tags(tmp_path, monkeypatch):
    (folder := tmp_path / "data" / "pos" / "xyz").mkdir(parents=True)
    for seed, split in enumerate(["train", "dev", "test"]):
        rows = (
            "".join(f"{n + 1}\t{word}\t_\t{one.tags[n]}" + "\t_" * 6 + "\n" for n, word in enumerate(one.words))
            for one in invented_sentences(60, seed)
        )
        (folder / f"{split}.conllu.gz").write_bytes(gzip.compress("\n".join(rows).encode()))
    monkeypatch.setitem(grid.SYSTEMS, grid.FAST, {"fast": True, "from_scratch": True, "max_steps": 40})
    for name, value in {"LISTED_DOUBTS": 3, "FIRST_WORDS": 20, "CHOSEN_WORDS": [60]}.items():
        monkeypatch.setattr(correcting, name, value)
    steps = correcting.Steps(accuracy.Runner(tmp_path / "data", tmp_path), grid.FAST, "xyz", 0, "test", tmp_path)
    assert steps.doubts()["score"] == 100
    sizes = []
    monkeypatch.setattr(
        steps, "_trained", lambda train: sizes.append(sum(len(one.words) for one in train)) or [tmp_path / "model"]
    )
    steps.suggest()
    assert sizes[-2] <= 20 < sizes[-1] <= 60


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark pins processes to cores")
def test_a_race_tags_text_without_repeats_in_a_process_of_its_own(treebank, tmp_path, monkeypatch):
    (folder := tmp_path / "treebanks" / "xyz").mkdir(parents=True)
    (folder / "train.conllu.gz").write_bytes(gzip.compress((treebank / "test.conllu").read_bytes()))
    monkeypatch.setattr(speed, "text_lines", lambda data, language: ["a b.", "a b.", "c d e.", "f g."])
    monkeypatch.setitem(speed.RACES, "tags", speed.Race({"xyz": ["CRF"]}, words=5))
    [(language, name, run)] = speed.runs("tags", tmp_path, tmp_path)
    assert (language, name, run["words"], run.keys()) == ("xyz", "CRF", 7, {"words", "per_second", "megabytes"})


def test_the_rule_tags_by_characters():
    words = ["«", "3.5", "१२", "B52", "ⲡ"]
    assert list(map(accuracy.tag_by_rule, words)) == ["PUNCT", "NUM", "NUM", "NOUN", "NOUN"]


def test_the_tables_of_the_docs_are_what_the_records_give():
    records = grid.read_records()
    for file, text in tables.written(records).items():
        assert file.read_text(encoding="utf-8") == text


def test_a_table_averages_seeds_marks_fewer_steps_and_leaves_no_average_over_an_empty_cell():
    runs = [
        ("default", 0, 80.0, 900),
        ("default", 1, 83.0, 900),
        ("plain-xlm-r", 0, 70.0, 600),
        ("plain-bert", 0, 60.0, 600),
    ]
    records = {
        grid.Cell("pos", "fine-tune", system, "tam", seed): {"score": score, "training": {"steps": steps}}
        for system, seed, score, steps in [*runs, ("on-bert", 0, 1.0, 600)]
    }
    text = tables.markdown(
        language_table(records, "name", "pos", "fine-tune", ["default", "plain-xlm-r", "plain-bert"])
    )
    assert {"| Tamil | 81.5 | 70.0‡ | 60.0 |", "| Coptic |  |  |  |", "| **average** |  |  |  |"} < {*text.splitlines()}


def test_a_table_without_a_mark_is_not_dropped_silently(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "DOCS", tmp_path)
    with pytest.raises(ValueError, match="losses"):
        tables.written(grid.read_records())
