"""Round trips through a Hub of the tests' own. `huggingface_hub` reads its address once, hence the fresh processes."""

import ast
import json
import re
import threading
from pathlib import Path

import pytest
import torch
from hub_server import BROKEN_STORAGE, READ_TOKEN, TOKEN, Hub, Repository
from support import MIXED, encode, english, invented_sentences, run_python, write_columns
from transformers import AutoModelForTokenClassification, AutoProcessor, pipeline

from mtls_hf import Sentence

EXAMPLES = Path(__file__).parent.parent / "examples"
REPOSITORIES = ["tester/by-hand", "tester/by-trainer", "tester/by-saving", "tester/by-command"]
LONG_TEXT = "ⲁⲃⲟⲥ ferry " * 100

PUSH = """
import contextlib, io, json, os, runpy, sys
from pathlib import Path
from huggingface_hub import HfApi
from transformers import AutoModelForTokenClassification, AutoProcessor, Trainer, TrainingArguments
import mtls_hf
from mtls_hf.cli import main

example, tagger, parser, backbone, data, scratch, read_token, broken = sys.argv[1:]
sys.argv = [example, tagger, "tester/by-hand"]
runpy.run_path(example)

arguments = TrainingArguments(f"{scratch}/trainer", push_to_hub=True, hub_model_id="tester/by-trainer")
model, processor = AutoModelForTokenClassification.from_pretrained(tagger), AutoProcessor.from_pretrained(tagger)
Trainer(model, arguments, processing_class=processor).push_to_hub()
for part in processor, model:
    part.save_pretrained(f"{scratch}/saved", push_to_hub=True, repo_id="tester/by-saving")

for part in AutoProcessor, AutoModelForTokenClassification:
    part.from_pretrained(parser).push_to_hub("tester/parser")

outcomes = {}
def run(name, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()) as messages:
        outcomes[name] = [main(list(arguments)), output.getvalue(), messages.getvalue()]

files = ["--train", f"{data}/train.txt", "--dev", f"{data}/dev.txt"]
command = ["finetune", "--backbone", backbone, *files, "--max-steps=5"]
finished = [*command, "--output", f"{scratch}/command", "--push-to-hub"]
run("broken storage", *finished, broken)
run("retried", *finished, "tester/by-command")
Path(scratch, "command", "private-notes.txt").write_text("not for the Hub")
assert main([*finished, "tester/public", "--public"]) == 0
assert main([*finished, "tester/pushed-before"]) == 0
run("evaluate", "evaluate", "--model", "tester/by-command", "--data", f"{data}/test.txt", "--json")

assert main(["export", "--model", "tester/parser", "--output", f"{scratch}/export"]) == 0
HfApi().upload_folder(repo_id=HfApi().create_repo("tester/export").repo_id, folder_path=f"{scratch}/export")
mtls_hf.Tagger.from_pretrained("tester/parser", trust_remote_code=True, dtype="float32")
run("export", "predict", "--model", "tester/export", f"{data}/test.txt")
run("checkpoint", "predict", "--model", "tester/parser", "--no-onnx", f"{data}/test.txt")

english = ["--train", f"{scratch}/english.txt", "--output", f"{scratch}/english", "--max-steps=1"]
assert main(["finetune", "--backbone", backbone, *english, "--push-to-hub", "tester/english"]) == 0
text = ["--text", f"{scratch}/coptic.txt", "--max-steps=1"]
run("adapt", "adapt", "--model", "tester/english", *text, "--output", f"{scratch}/adapted")

for name, token, repository in [
    ("expired", "hf_expired", "tester/new"),
    ("expired, on a public repository", "hf_expired", "tester/public"),
    ("read-only", read_token, "tester/by-command"),
]:
    os.environ["HF_TOKEN"] = token
    run(name, *command, "--output", f"{scratch}/refused", "--push-to-hub", repository)
Path(scratch, "outcomes.json").write_text(json.dumps(outcomes))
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
for name in [*repositories, "saved-again"]:
    model = AutoModelForTokenClassification.from_pretrained(name, **options)
    processor = AutoProcessor.from_pretrained(name, **options)
    assert type(AutoTokenizer.from_pretrained(name, **options)) is type(processor)
    assert type(model).__module__.startswith("mtls_hf" if route == "package" else "transformers_modules")
    logits = model(**processor([json.loads(words)], is_split_into_words=True, return_tensors="pt")).logits
    results[name] = {"logits": logits.tolist(), "tags": [r["entity"] for r in pipeline("ner", name, **options)(text)]}
    if name == repositories[-1]:
        model.save_pretrained("saved-again")
        processor.save_pretrained("saved-again")
results["parsed"] = pipeline("ner", "tester/parser", **options)("Мнпян погздил.")[1]
exec(snippet)
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("pushed")


def environment(hub, home):
    return {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HOME": str(home), "HF_HUB_DISABLE_XET": "1", "NO_PROXY": "*"}


@pytest.fixture(scope="module")
def hub(pos_model, parser_model, bert, data, scratch):
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        stale = {"lookup.json": b"{}", "tag_pairs.json": b"{}", "CITATION.cff": b"the user's own"}
        hub.repositories["tester/pushed-before"] = Repository(private=True, files=stale)
        with_verbs = [Sentence(["left", *each.words], ["VERB", *each.tags]) for each in english(20)]
        write_columns(scratch / "english.txt", with_verbs)
        write_columns(scratch / "coptic.txt", invented_sentences(250, 0))
        arguments = (
            EXAMPLES / "publish_and_load.py",
            pos_model,
            parser_model,
            bert,
            data,
            scratch,
            READ_TOKEN,
            BROKEN_STORAGE,
        )
        run_python("-c", PUSH, *arguments, env=environment(hub, scratch / "home"))
        yield hub
        hub.shutdown()


@pytest.fixture(scope="module")
def outcomes(hub, scratch):
    """The exit status, output and messages of each command that was run against the Hub."""
    return json.loads((scratch / "outcomes.json").read_text())


def check_code(files):
    reached, waiting = set(), {"configuration_mtls.py", "modeling_mtls.py", "tokenization_mtls.py"}
    while waiting:
        reached.add(name := waiting.pop())
        imports = [node for node in ast.walk(ast.parse(files[name])) if isinstance(node, ast.ImportFrom)]
        waiting |= {f"{node.module}.py" for node in imports if node.level} - reached
    assert {name for name in files if name.endswith(".py")} == reached


@pytest.mark.parametrize("route", ["package", "remote code"])
def test_a_pushed_tagger_loads_by_name_and_saves_again_with_equal_logits(hub, pos_model, scratch, tmp_path, route):
    card = hub.repositories["tester/by-command"].files["README.md"].decode()
    snippet = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
    arguments = route, json.dumps(MIXED), LONG_TEXT, snippet, *REPOSITORIES
    *snippet_output, results = run_python(
        "-c", LOAD, *arguments, env=environment(hub, tmp_path), cwd=tmp_path
    ).splitlines()

    assert "'word': 'Put'" in snippet_output[-1]
    assert json.loads(results)["parsed"].items() >= {"lemma": "гздить", "head": 0, "feats": "Tense=Past"}.items()
    check_code({file.name: file.read_bytes() for file in (tmp_path / "saved-again").iterdir()})
    for name in [*REPOSITORIES, "saved-again"]:
        folder = scratch / "command" if name in ("tester/by-command", "saved-again") else pos_model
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


def test_the_lookup_stays_at_home_so_a_tagger_from_the_hub_has_no_baseline(hub, scratch, outcomes):
    assert (scratch / "command/lookup.json").exists()
    assert [name for name, repository in hub.repositories.items() if "lookup.json" in repository.files] == []
    assert json.loads(outcomes["evaluate"][1])["baseline"] is None


def test_an_upload_removes_an_earlier_taggers_tables_and_nothing_else(hub):
    before, new = (hub.repositories[name].files.keys() for name in ("tester/pushed-before", "tester/by-command"))
    assert before - new == {"CITATION.cff"}


def test_an_export_on_the_hub_predicts_as_its_checkpoint(outcomes):
    assert outcomes["export"][:2] == outcomes["checkpoint"][:2]
    assert "\troot\t" in outcomes["export"][1]


def test_an_english_tagger_on_the_hub_can_be_adapted(outcomes, scratch):
    assert outcomes["adapt"][0] == 0
    assert "Before that, trained on: english.txt (20 sentences" in (scratch / "adapted/README.md").read_text()


@pytest.mark.parametrize("login", ["expired", "expired, on a public repository", "read-only"])
def test_a_login_that_may_not_write_stops_the_command_before_training(outcomes, scratch, login):
    status, _, messages = outcomes[login]
    assert (status, "Nothing was trained" in messages, (scratch / "refused").exists()) == (2, True, False)


def test_after_a_failed_large_upload_the_model_is_saved_and_uploads_without_training(outcomes):
    status, _, messages = outcomes["broken storage"]
    assert (status, "The model is saved in" in messages, "the same command uploads it" in messages) == (2, True, True)
    status, _, messages = outcomes["retried"]
    assert (status, "already finished" in messages) == (0, True)


def test_a_saved_folder_holds_only_code_that_its_entry_modules_import(hub, pos_model):
    for files in [
        *(hub.repositories[name].files for name in REPOSITORIES),
        {file.name: file.read_bytes() for file in pos_model.iterdir()},
    ]:
        check_code(files)
