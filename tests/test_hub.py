"""Round trips through a Hub of the tests' own. `huggingface_hub` reads its address once, hence the fresh processes."""

import json
import re
import shutil
import threading
from functools import cache
from pathlib import Path

import pytest
import torch
import transformers
from hub_server import BROKEN_STORAGE, READ_TOKEN, TOKEN, Hub, Repository
from support import MIXED, SMALL_CONTEXT, encode, english, invented_sentences, run_python, write_columns
from transformers import AutoModelForTokenClassification, AutoProcessor, pipeline

import mtls_hf
from mtls_hf import Sentence

EXAMPLES = Path(__file__).parent.parent / "examples"
STOCK_USER = Path(__file__).parent / "stock_user.py"
REPOSITORIES = ["tester/by-hand", "tester/by-trainer", "tester/by-saving", "tester/by-command"]
TAGGING = "AutoModelForTokenClassification", "ner"
KINDS = {
    **dict.fromkeys(["plain", "entities", "parser", "fast", "frozen", "paper", "other-version"], TAGGING),
    "classifier": ("AutoModelForSequenceClassification", "text-classification"),
    "bare": ("AutoModel", "feature-extraction"),
}
LONG_TEXT = "ⲁⲃⲟⲥ ferry " * 100

PUSH = """
import contextlib, io, json, os, runpy, sys
from pathlib import Path
from huggingface_hub import HfApi
import transformers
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
run("checkpoint", "predict", "--model", "tester/parser", f"{data}/test.txt")

english = ["--train", f"{scratch}/english.txt", "--output", f"{scratch}/english", "--max-steps=1"]
assert main(["finetune", "--backbone", backbone, *english, "--push-to-hub", "tester/english"]) == 0
text = ["--text", f"{scratch}/coptic.txt", "--fast", "--max-steps=1"]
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
import json, runpy, sys
route, words, text, snippet, stock_user, uses, *repositories = sys.argv[1:]
if route == "package":
    import mtls_hf
    options = {}
else:
    sys.modules["mtls_hf"] = None  # any import of it now fails
    options = {"trust_remote_code": True}
import transformers
from transformers import AutoModelForTokenClassification, AutoProcessor, AutoTokenizer, pipeline

results = {}
for name in [*repositories, "saved-again"]:
    model = AutoModelForTokenClassification.from_pretrained(name, **options)
    processor = AutoProcessor.from_pretrained(name, **options)
    assert type(AutoTokenizer.from_pretrained(name, **options)) is type(processor)
    assert type(model).__module__.startswith("mtls_hf." if route == "package" else "mtls_hf_")
    logits = model(**processor([json.loads(words)], is_split_into_words=True, return_tensors="pt")).logits
    results[name] = {"logits": logits.tolist(), "tags": [r["entity"] for r in pipeline("ner", name, **options)(text)]}
    if name == repositories[-1]:
        model.save_pretrained("saved-again")
        processor.save_pretrained("saved-again")
results["parsed"] = pipeline("ner", "tester/parser", **options)("Мнпян погздил.")[1]
if route != "package":
    use = runpy.run_path(stock_user)["use"]
    results |= {name: use(name, *how, json.loads(words)) for name, how in json.loads(uses).items()}
    for part in model, processor:
        part.push_to_hub("tester/by-remote-code")
exec(snippet)
print(json.dumps(results, default=float))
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


@pytest.fixture(scope="module")
def kinds(hub, pos_model, parser_model, bert, scratch):
    """The folder of each kind of model, which is on the Hub too."""
    folders = {kind: scratch / "kinds" / kind for kind in KINDS} | {"plain": pos_model, "parser": parser_model}
    tags, entities = {"id2label": {0: "NOUN", 1: "VERB"}}, {"id2label": {0: "B-LOC", 1: "I-LOC"}}
    for kind, model_class, start, settings in [
        ("entities", mtls_hf.MTLSForTokenClassification, (bert,), entities),
        ("fast", mtls_hf.MTLSForTokenClassification, (None, "fast"), tags | SMALL_CONTEXT),
        ("frozen", mtls_hf.MTLSForTokenClassification, (bert, "frozen"), entities | SMALL_CONTEXT),
        ("paper", mtls_hf.MTLSForTokenClassification, (bert, "paper"), tags | {"spatial_layers": 1}),
        ("classifier", mtls_hf.MTLSForSequenceClassification, (bert,), tags),
        ("bare", mtls_hf.MTLSModel, (bert,), {}),
    ]:
        for part in model_class, mtls_hf.MTLSTokenizer:
            part.from_backbone(*start, **settings).save_pretrained(folders[kind])
    code = shutil.copytree(parser_model, folders["other-version"]) / "mtls_code.py"
    code.write_bytes(code.read_bytes().replace(b"Choose one of", b"Pick one of"))
    for kind, folder in folders.items():
        hub.repositories[f"kinds/{kind}"] = Repository(private=False, files=files_of(folder))
    return folders


@pytest.fixture(scope="module")
def load(hub, kinds, scratch):
    """What a fresh process printed, with the package or with remote code."""
    card = hub.repositories["tester/by-command"].files["README.md"].decode()
    snippet = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
    uses = {name: how for kind, how in KINDS.items() for name in (str(kinds[kind]), f"kinds/{kind}")}

    @cache
    def run(route):
        (home := scratch / route).mkdir()
        arguments = route, json.dumps(MIXED), LONG_TEXT, snippet, STOCK_USER, json.dumps(uses), *REPOSITORIES
        *printed, results = run_python("-c", LOAD, *arguments, env=environment(hub, home), cwd=home).splitlines()
        return printed, json.loads(results)

    return run


def files_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize("route", ["package", "remote code"])
def test_a_pushed_tagger_loads_by_name_and_saves_again_with_equal_logits(load, pos_model, scratch, route):
    printed, results = load(route)
    assert "'word': 'Put'" in printed[-1]
    assert results["parsed"].items() >= {"lemma": "гздить", "head": 0, "feats": "Tense=Past"}.items()
    for name in [*REPOSITORIES, "saved-again"]:
        folder = scratch / "command" if name in ("tester/by-command", "saved-again") else pos_model
        model, processor = (
            AutoModelForTokenClassification.from_pretrained(folder),
            AutoProcessor.from_pretrained(folder),
        )
        loaded = results[name]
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
    pushed = {name: repository for name, repository in hub.repositories.items() if name.startswith("tester/")}
    assert [name for name, repository in pushed.items() if "lookup.json" in repository.files] == []
    assert json.loads(outcomes["evaluate"][1])["baseline"] is None


def test_an_upload_removes_an_earlier_taggers_tables_and_nothing_else(hub):
    before, new = (hub.repositories[name].files.keys() for name in ("tester/pushed-before", "tester/by-command"))
    assert before - new == {"CITATION.cff"}


def test_an_export_on_the_hub_predicts_as_its_checkpoint(outcomes):
    assert outcomes["export"][:2] == outcomes["checkpoint"][:2]
    assert "\troot\t" in outcomes["export"][1]


def test_a_tagger_on_the_hub_can_teach(outcomes, scratch):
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


@pytest.mark.parametrize("kind", KINDS)
def test_remote_code_runs_and_trains_every_kind_of_model_from_a_folder_and_from_the_hub(load, kinds, kind):
    (auto_class, task), folder, (_, results) = KINDS[kind], str(kinds[kind]), load("remote code")
    model = getattr(transformers, auto_class).from_pretrained(folder)
    outputs = model(**encode(AutoProcessor.from_pretrained(folder), MIXED))[0]
    exact = pipeline(task, folder, model_kwargs={"runs_in_int8": False})  # as PyTorch is
    answers = json.loads(json.dumps(exact(" ".join(MIXED)), default=float))
    for remote in results[folder], results[f"kinds/{kind}"]:
        torch.testing.assert_close(torch.tensor(remote["outputs"]), outputs)
        assert remote["answers"] == answers
        assert remote["trained"] == ["B-NEW"] * len(MIXED)
        assert len(remote["packages"]) == 1
        assert (remote["packages"] == results["kinds/plain"]["packages"]) == (kind != "other-version")


def test_every_way_of_saving_gives_the_same_four_files_of_code(load, hub, pos_model, scratch):
    load("package"), load("remote code")
    folders = pos_model, scratch / "package/saved-again", scratch / "remote code/saved-again"
    pushed = (hub.repositories[name].files for name in [*REPOSITORIES, "tester/by-remote-code"])
    first, *others = (
        {name: text for name, text in files.items() if name.endswith(".py")}
        for files in [*map(files_of, folders), *pushed]
    )
    assert sorted(first) == ["configuration_mtls.py", "modeling_mtls.py", "mtls_code.py", "tokenization_mtls.py"]
    assert all(code == first for code in others)
