"""A mistake gets one clear message, and no run or checkpoint is wasted."""

import errno
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file
from support import refusal, run_python

import mtls_hf
from mtls_hf import MTLSError
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.run_folder import RunFolder, replace_file
from mtls_hf.training.planning import recipes


@pytest.fixture
def finetune(cli, bert, data, tmp_path):
    def run(*extra, output=tmp_path / "model"):
        usual = {"--backbone": bert, "--train": data / "train.txt", "--output": output, "--max-steps": 40}
        given = {str(argument).partition("=")[0] for argument in extra}
        return cli("finetune", *(f"{name}={value}" for name, value in usual.items() if name not in given), *extra)

    return run


def weights(folder):
    return load_file(folder / "model.safetensors")


def fail_at_step(monkeypatch, number, fail):
    step = loop.take_step

    def failing(job, index, *rest):
        if index == number and job.name == "fine-tuning":
            fail(job)
        return step(job, index, *rest)

    monkeypatch.setattr(loop, "take_step", failing)


def press_ctrl_c(job):
    raise KeyboardInterrupt


def test_after_ctrl_c_the_same_command_ends_with_the_weights_of_an_unbroken_run(finetune, data, tmp_path, monkeypatch):
    dev = "--dev", data / "dev.txt"
    finetune(*dev, output=tmp_path / "unbroken")
    with monkeypatch.context() as patch:
        fail_at_step(patch, 25, press_ctrl_c)
        assert finetune(*dev)[0] == 130
    assert "other data or settings" in refusal(finetune(*dev, "--seed", 1))

    status, _, messages = finetune(*dev)
    assert (status, "Resuming after step 20" in messages) == (0, True)
    torch.testing.assert_close(weights(tmp_path / "model"), weights(tmp_path / "unbroken"), rtol=0, atol=0)
    assert not (tmp_path / "model/.unfinished").exists()
    assert "already finished" in finetune(*dev)[2]


def test_after_a_kill_pretraining_resumes_to_the_same_weights(cli, bert, tmp_path):
    arguments = ["pretrain", "--backbone", str(bert), "--max-steps", "40", "--output"]
    killed_while_saving = """
import os, signal, sys, torch
from mtls_hf.cli import main
save = torch.save
def save_half(state, file):
    if state["progress"]["step"] == 20:
        file.write(b"half"); file.flush(); os.kill(os.getpid(), signal.SIGKILL)
    save(state, file)
torch.save = save_half
main(sys.argv[1:])
"""
    killed = subprocess.run(
        [sys.executable, "-c", killed_while_saving, *arguments, tmp_path / "a"], capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL
    assert "Resuming after step 10" in cli(*arguments, tmp_path / "a")[2]
    cli(*arguments, tmp_path / "b")
    torch.testing.assert_close(weights(tmp_path / "a"), weights(tmp_path / "b"), rtol=0, atol=0)


def test_a_full_disk_leaves_the_earlier_checkpoint_whole(finetune, tmp_path, monkeypatch):
    earlier = {}

    def no_space(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(job):
        earlier.update(weights(tmp_path / "model"))
        monkeypatch.setattr(mtls_hf.MTLSTokenizer, "_save_pretrained", no_space)

    monkeypatch.setattr("mtls_hf.training.engine.loop.SECONDS_BETWEEN_SAVED_STATES", 0)
    fail_at_step(monkeypatch, 15, fill_the_disk)
    assert "No space left" in refusal(finetune())
    torch.testing.assert_close(weights(tmp_path / "model"), earlier, rtol=0, atol=0)
    assert "NOUN" in mtls_hf.Tagger.from_pretrained(tmp_path / "model").labels


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "reader").write_bytes(b"old")
    with pytest.raises(ZeroDivisionError):
        replace_file(tmp_path / "reader", lambda file: file.write(b"new") / 0)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("reader", b"old")]


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_checkpoint(finetune, tmp_path, monkeypatch):
    fail_at_step(monkeypatch, 15, lambda job: job.module.classifier.bias.data.fill_(torch.nan))
    assert "NaN or infinite at step 16" in refusal(finetune())
    assert all(tensor.isfinite().all() for tensor in weights(tmp_path / "model").values())


def test_with_dev_data_the_best_checkpoint_is_kept(finetune, data, tmp_path, monkeypatch):
    fail_at_step(monkeypatch, 39, lambda job: job.module.classifier.bias.data[0].fill_(10))  # spoils the last one
    finetune("--dev", data / "dev.txt")
    record = json.loads((tmp_path / "model/training.json").read_text())
    assert record["best_step"] < record["steps"]
    assert record["score"] == mtls_hf.evaluate(tmp_path / "model", data / "dev.txt")["score"]


def test_two_runs_share_one_pretraining_through_the_cache(bert, data, tmp_path):
    def run(name):
        command = "-m", "mtls_hf", "finetune", "--backbone", bert, "--train", data / "train.txt", "--max-steps=2"
        run_python(*command, "--output", tmp_path / name, env={"HF_ASSETS_CACHE": str(tmp_path / "cache")})

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, "ab"))
    torch.testing.assert_close(weights(tmp_path / "a"), weights(tmp_path / "b"), rtol=0, atol=0)
    assert len(list(tmp_path.glob("cache/mtls_hf/*.safetensors"))) == 1


def test_a_reader_is_pretrained_once_and_again_only_if_its_file_is_damaged(
    finetune, bert, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(recipes, "COMPACT", recipes.COMPACT._replace(pretraining=recipes.Recipe(2, 512, 3e-3)))
    assert "Pre-training a reader" in finetune("--max-steps=1", output=tmp_path / "a")[2]
    assert "Pre-training a reader" not in finetune("--max-steps=1", output=tmp_path / "b")[2]
    mtls_hf.MTLSModel.from_backbone(shutil.copytree(bert, tmp_path / "renamed"), "glyph")
    assert "no ready reader" not in caplog.text

    (reader,) = tmp_path.glob("cache/mtls_hf/*.safetensors")
    reader.write_bytes(reader.read_bytes()[:-100])
    assert "Pre-training a reader" in finetune("--max-steps=1", output=tmp_path / "c")[2]
    torch.testing.assert_close(weights(tmp_path / "c"), weights(tmp_path / "a"), rtol=0, atol=0)


def test_a_folder_that_holds_something_else_is_left_alone(finetune, tmp_path, pos_model):
    (tmp_path / "thesis.txt").write_text("mine")
    for folder in tmp_path, pos_model:
        before = {file: file.read_bytes() for file in folder.iterdir()}
        assert "already holds something else" in refusal(finetune(output=folder))
        assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_run_is_not_taken_as_done_after_its_starting_model_changed(cli, pos_model, ner_model, data, tmp_path):
    command = "finetune", "--model", tmp_path / "start", "--train", data / "train.txt", "--output", tmp_path / "out"
    shutil.copytree(pos_model, tmp_path / "start")
    assert cli(*command, "--max-steps=1")[0] == 0
    shutil.copytree(ner_model, tmp_path / "start", dirs_exist_ok=True)
    assert "already holds something else" in refusal(cli(*command, "--max-steps=1"))


def test_a_damaged_backbone_gets_one_message(finetune, bert, tmp_path):
    for name in "tokenizer.json", "model.safetensors":
        copy = shutil.copytree(bert, tmp_path / f"cut-{name}")
        os.truncate(copy / name, 100)
        assert "download the backbone again" in refusal(finetune("--backbone", copy))


def test_an_unwritable_folder_is_reported_before_training(finetune, tmp_path):
    (tmp_path / "file").write_text("")
    for folder in tmp_path / "file", tmp_path / "file/model":
        result = finetune(output=folder)
        assert "cannot write to the output folder" in refusal(result)
        assert "fine-tuning" not in result[2]


def test_a_folder_in_use_is_refused(tmp_path):
    with (
        FileLock(tmp_path / ".unfinished/lock"),
        pytest.raises(MTLSError, match="another run"),
        RunFolder(tmp_path, "a"),
    ):
        pass


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"", "empty"),
        (b"Only some prose, with no tags at all.\n", "no labels"),
        (b"The\tO\nferry\nleft\tO\n", "line 2"),
        ("caf\xe9\tNOUN\n".encode("latin-1"), "UTF-8"),
        (b"a\tO\n\x1b[2J\nb\tO\n", "\\x1b[2J"),
    ],
)
@pytest.mark.parametrize("option", ["--train", "--dev"])
def test_a_bad_file_is_refused_by_name_before_training(finetune, tmp_path, content, message, option):
    if content is not None:
        (tmp_path / "bad.txt").write_bytes(content)
    said = refusal(finetune(option, tmp_path / "bad.txt"))
    assert "bad.txt" in said
    assert message in said
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a" * 5_000_000, "2,000,000"),
        (("ok\na" + "\u0301\u0323" * 50_000).encode(), "line 2"),
        (b"ok\n" + b"a" * 20_000, "line 2"),
    ],
    ids=["line", "marks", "word"],
)
@pytest.mark.parametrize("options", [[], ["--pretokenized"]])
def test_text_past_the_limits_is_refused(cli, pos_model, tmp_path, content, message, options):
    (tmp_path / "big.txt.gz").write_bytes(gzip.compress(content))
    assert message in refusal(cli("predict", "--model", pos_model, tmp_path / "big.txt.gz", *options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-steps=0"], "max_steps"),
        (["--epochs=nan"], "epochs"),
        (["--layers=9"], "has 2"),
        (["--max-word-pieces=0"], "max_word_pieces"),
        (["--backbone=./x"], "'./x'"),
    ],
)
def test_a_wrong_option_is_refused(finetune, options, message):
    assert message in refusal(finetune(*options))


def test_without_a_network_a_backbone_that_is_not_cached_gets_a_message(finetune, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "spelling, your network" in refusal(finetune("--backbone", "bert-base-casd"))


def test_the_wrong_kind_of_model_or_data_is_named(cli, bert, pos_model, ner_model, data, tmp_path):
    mtls_hf.MTLSModel.from_backbone(bert).save_pretrained(tmp_path)
    for model, file, message in (
        (tmp_path, "test.txt", "not a tagger"),
        (bert, "test.txt", "--backbone"),
        (pos_model / "config.json", "test.txt", "is a file"),
        (pos_model, "ner-test.txt", "none of the tags"),
        (ner_model, "test.txt", "the model tags entities"),
    ):
        assert message in refusal(cli("evaluate", "--model", model, "--data", data / file))


@pytest.mark.parametrize(
    ("has_bf16", "chosen", "dtype"),
    [(True, None, torch.bfloat16), (True, "no", torch.float32), (False, None, torch.float32)],
)
def test_a_cpu_trains_in_bf16_only_if_it_has_it_and_saves_fp32(
    finetune, tmp_path, monkeypatch, has_bf16, chosen, dtype
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bf16})
    if chosen is None:
        monkeypatch.delenv("ACCELERATE_MIXED_PRECISION")
    dtypes = set()

    def watch(job):
        job.module.classifier.register_forward_hook(lambda _, inputs, logits: dtypes.add(logits.dtype))

    fail_at_step(monkeypatch, 0, watch)
    assert finetune("--max-steps=3")[0] == 0
    assert dtypes == {dtype}
    assert {weight.dtype for weight in weights(tmp_path / "model").values()} == {torch.float32}
