"""Each folder in checkpoints/ was saved by the release that introduced its format. They must never change."""

import json
from pathlib import Path

import pytest
import torch
from support import encode
from transformers import AutoModelForTokenClassification, AutoProcessor, pipeline
from treebank_support import lemma_by

from mtls_hf import MTLSConfig, Tagger
from mtls_hf.configuration_mtls import FORMAT_VERSION

CHECKPOINTS = Path(__file__).parent / "checkpoints"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_checkpoint_gives_the_predictions_that_it_gave(version):
    folder = CHECKPOINTS / f"format-{version}"
    expected = json.loads((folder / "expected.json").read_bytes())
    model, report = AutoModelForTokenClassification.from_pretrained(folder, output_loading_info=True)
    processor = AutoProcessor.from_pretrained(folder)
    assert not any(report.values())

    logits = model(**encode(processor, expected["words"])).logits[0]
    torch.testing.assert_close(logits, torch.tensor(expected["logits"]), rtol=0, atol=1e-4)
    results = pipeline("ner", model=model, tokenizer=processor)(expected["text"])
    assert [[result["word"], result["entity"]] for result in results] == expected["tagged"]
    words = {word.start: word for word in Tagger.from_pretrained(folder).annotate(expected["text"]).words()}
    assert [words[result["start"]].tag for result in results] == [result["entity"] for result in results]
    assert all(result.items() >= words[result["start"]].fields.items() for result in results if "id" in result)
    for name, values in expected.get("fields", {}).items():
        assert [result[name] for result in results] == values


@pytest.mark.parametrize("is_first", [False, True])
def test_saving_a_released_checkpoint_again_seals_its_rules_and_keeps_its_spelling(tmp_path, is_first):
    values = json.loads((CHECKPOINTS / "format-3" / "config.json").read_bytes())
    (lemmas,) = (record for record in values["heads"] if record["kind"] == "lemmas")
    lemmas["labels"] = ['["", "", "", ""]', '["", "", "quennevalle", "anon"]']
    if is_first:
        values |= {"heads": [lemmas], "id2label": dict(enumerate(lemmas["labels"]))}
    MTLSConfig.from_dict(values).save_pretrained(tmp_path)
    assert "quennevalle" not in (tmp_path / "config.json").read_text()

    config = MTLSConfig.from_pretrained(tmp_path)
    (head,) = (head for head in config.all_heads if head.name == "lemma")
    assert (config.format_version, config.hides_private_words) == (FORMAT_VERSION, False)
    assert lemma_by(head, "Quennevalle", "ANON") == "ANON"


@pytest.mark.parametrize(("version", "checkpoint"), [(1, 3), (2, 5), (3, 5)])
def test_a_released_export_gives_the_predictions_of_its_checkpoint(version, checkpoint):
    expected = json.loads((CHECKPOINTS / f"format-{checkpoint}" / "expected.json").read_bytes())
    words = list(Tagger.from_pretrained(CHECKPOINTS / f"export-{version}").annotate(expected["text"]).words())
    assert [[word.text, word.tag] for word in words] == expected["tagged"]
    for name in words[0].fields:
        assert [word.fields[name] for word in words] == expected["fields"][name]
