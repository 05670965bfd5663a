"""Each folder in checkpoints/ was saved by the release that introduced its format. They must never change."""

import json
from pathlib import Path

import pytest
import torch
from support import encode
from transformers import AutoModelForTokenClassification, AutoProcessor, pipeline

from mtls_hf import Tagger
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
    for name, values in expected.get("fields", {}).items():
        assert [result[name] for result in results] == values


def test_a_released_export_gives_the_predictions_of_its_checkpoint():
    expected = json.loads((CHECKPOINTS / "format-3" / "expected.json").read_bytes())
    words = list(Tagger.from_pretrained(CHECKPOINTS / "export-1").annotate(expected["text"]).words())
    assert [[word.text, word.tag] for word in words] == expected["tagged"]
    for name in words[0].fields:
        assert [word.fields[name] for word in words] == expected["fields"][name]
