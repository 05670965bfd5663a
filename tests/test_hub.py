"""Round trips through a Hub of the tests' own. `huggingface_hub` reads its address once, hence the fresh processes."""

import json
import re
import threading
from pathlib import Path

import pytest
import torch
import yaml
from hub_server import TOKEN, Hub
from support import MIXED, encode, run_python
from transformers import AutoModelForTokenClassification, AutoProcessor, pipeline

from mtls_hf import MTLSConfig
from mtls_hf.training.model_card import model_card

EXAMPLES = Path(__file__).parent.parent / "examples"
REPOSITORIES = ["tester/by-hand", "tester/by-trainer", "tester/by-command"]
LONG_TEXT = "ⲁⲃⲟⲥ ferry " * 100

PUSH = """
import os, runpy, sys
from pathlib import Path
from transformers import AutoModelForTokenClassification, AutoProcessor, Trainer, TrainingArguments
from mtls_hf.cli import main

example, tagger, backbone, data, scratch = sys.argv[1:]
sys.argv = [example, tagger, "tester/by-hand"]
runpy.run_path(example)

arguments = TrainingArguments(f"{scratch}/trainer", push_to_hub=True, hub_model_id="tester/by-trainer")
model, processor = AutoModelForTokenClassification.from_pretrained(tagger), AutoProcessor.from_pretrained(tagger)
Trainer(model, arguments, processing_class=processor).push_to_hub()

files = ["--train", f"{data}/train.txt", "--dev", f"{data}/dev.txt"]
command = ["finetune", "--backbone", backbone, *files, "--max-steps=5"]
assert main([*command, "--output", f"{scratch}/command", "--push-to-hub", "tester/by-command"]) == 0
Path(scratch, "command", "private-notes.txt").write_text("not for the Hub")
assert main([*command, "--output", f"{scratch}/command", "--push-to-hub", "tester/public", "--public"]) == 0

os.environ["HF_TOKEN"] = "hf_expired"
assert main([*command, "--output", f"{scratch}/refused", "--push-to-hub", "tester/refused"]) == 2
"""

LOAD = """
import contextlib, json, sys
route, words, text, snippet, *repositories = sys.argv[1:]
if route == "package":
    import mtls_hf
    options = {}
else:
    sys.modules["mtls_hf"] = None  # any import of it now fails
    options = {"trust_remote_code": True}
from transformers import AutoModelForTokenClassification, AutoProcessor, AutoTokenizer, pipeline

results = {}
for name in repositories:
    model = AutoModelForTokenClassification.from_pretrained(name, **options)
    processor = AutoProcessor.from_pretrained(name, **options)
    assert type(AutoTokenizer.from_pretrained(name, **options)) is type(processor)
    assert type(model).__module__.startswith("mtls_hf" if route == "package" else "transformers_modules")
    logits = model(**processor([json.loads(words)], is_split_into_words=True, return_tensors="pt")).logits
    results[name] = {"logits": logits.tolist(), "tags": [r["entity"] for r in pipeline("ner", name, **options)(text)]}
exec(snippet)
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("pushed")


def environment(hub, home):
    return {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": str(home), "HF_HUB_DISABLE_XET": "1", "NO_PROXY": "*"}


@pytest.fixture(scope="module")
def hub(pos_model, bert, data, scratch):
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        arguments = EXAMPLES / "publish_and_load.py", pos_model, bert, data, scratch
        run_python("-c", PUSH, *arguments, env=environment(hub, scratch / "home"))
        yield hub
        hub.shutdown()


@pytest.mark.parametrize("route", ["package", "remote code"])
def test_a_pushed_tagger_loads_by_name_with_equal_logits(hub, pos_model, scratch, tmp_path, route):
    card = hub.repositories["tester/by-command"].files["README.md"].decode()
    snippet = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
    arguments = route, json.dumps(MIXED), LONG_TEXT, snippet, *REPOSITORIES
    *snippet_output, results = run_python(
        "-c", LOAD, *arguments, env=environment(hub, tmp_path), cwd=tmp_path
    ).splitlines()

    assert "'word': 'Put'" in snippet_output[-1]
    for name, folder in zip(REPOSITORIES, [pos_model, pos_model, scratch / "command"], strict=True):
        model, processor = (
            AutoModelForTokenClassification.from_pretrained(folder),
            AutoProcessor.from_pretrained(folder),
        )
        loaded = json.loads(results)[name]
        torch.testing.assert_close(torch.tensor(loaded["logits"]), model(**encode(processor, MIXED)).logits)
        assert loaded["tags"] == [result["entity"] for result in pipeline("ner", str(folder))(LONG_TEXT)]
        assert len(loaded["tags"]) == 200


@pytest.mark.parametrize("name", REPOSITORIES)
def test_fonts_travel_with_their_licences_and_nothing_local_leaks(hub, scratch, name):
    files = hub.repositories[name].files
    assert "fonts.zip" in files
    assert b"SIL OPEN FONT LICENSE" in files["FONT_LICENSES.txt"]
    for file in files.keys() - {"training_args.bin"}:  # the stock Trainer's own pickle of its arguments
        assert str(scratch.parent).encode() not in files[file], file
        assert TOKEN.encode() not in files[file], file


def test_the_command_makes_private_repositories_unless_asked(hub):
    assert hub.repositories["tester/by-command"].private
    assert not hub.repositories["tester/public"].private


def test_the_command_uploads_only_the_model(hub):
    assert hub.repositories["tester/public"].files.keys() == hub.repositories["tester/by-command"].files.keys()


def test_a_refused_login_stops_the_command_before_training(hub, scratch):
    assert not (scratch / "refused").exists()


def test_the_card_describes_the_tagger(pos_model):
    card, record = (pos_model / "README.md").read_text(), json.loads((pos_model / "training.json").read_text())
    assert yaml.safe_load(card.split("---\n")[1])["pipeline_tag"] == "token-classification"
    for fact in (
        "ADJ, NOUN, PUNCT, VERB",
        "train.txt (160 sentences",
        f"{record['score']:.2f}",
        "120 steps",
        "uharfbuzz",
    ):
        assert fact in card


def test_a_users_labels_and_file_names_stay_text_in_the_card(pos_model):
    record = json.loads((pos_model / "training.json").read_text())
    record["dev"]["name"] = "a|b\n# [c](d).txt"
    card = model_card(MTLSConfig(id2label={0: "<script>", 1: "*x*`"}), record)
    assert "&#60;script&#62;, &#42;x&#42;&#96;" in card
    assert "a&#124;b&#10;&#35; &#91;c&#93;&#40;d&#41;.txt" in card
