"""Slips at the command line that would lose a value, fill a disk or print a traceback."""

import io
import subprocess
import sys

import pytest

import mtls_hf
from mtls_hf.cli import main


def test_train_may_be_repeated(cli, monkeypatch):
    monkeypatch.setattr("mtls_hf.cli.check_command", lambda *_: None)
    calls = []
    record = {"best_step": 1, "steps": 1, "score": None}
    monkeypatch.setitem(vars(mtls_hf), "finetune", lambda **options: calls.append(options) or record)
    assert cli("finetune", "--backbone", "b", "--train", "one", "--output", "o", "--train=two")[0] == 0
    assert calls[0]["train"] == ["one", "two"]


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("finetune --train t --output o --backbone a --backbone b", "--backbone"),
        ("finetune --train t --output o --backbone a --dev x --dev y", "--dev"),
        ("finetune --train t --output o --backbone a --seed 0 --see=1", "--seed"),
        ("evaluate --model m --data x --data y", "--data"),
        ("adapt --model m --output o --text x --text y", "--text"),
    ],
)
def test_another_repeated_option_is_refused(capsys, arguments, option):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert f"{option}: given twice" in capsys.readouterr().err


@pytest.mark.parametrize("is_redirected", [False, True])
def test_predict_does_not_append_to_its_own_input(capsys, monkeypatch, tmp_path, is_redirected):
    path = tmp_path / "a.txt"
    path.write_text("go home\n")
    with path.open() as stdin, path.open("a") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stdout", stdout)
        assert main(["predict", "--model", "never-loaded", *([] if is_redirected else [str(path)])]) == 2
    assert "both the input and the output" in capsys.readouterr().err
    assert path.read_text() == "go home\n"


def test_each_answer_leaves_the_output_buffer_at_once(monkeypatch):
    sent, seen = io.BytesIO(), []

    def predict(**_):
        yield "a\tX\n\n"
        seen.append(sent.getvalue())

    monkeypatch.setitem(vars(mtls_hf), "predict", predict)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(sent))
    assert main(["predict", "--model", "m", __file__]) == 0
    assert seen == [b"a\tX\n\n"]


@pytest.mark.parametrize("then", ["raise", "raise ImportError('half imported')", "pass"])
def test_ctrl_c_during_an_import_gives_one_message_whatever_the_library_makes_of_it(tmp_path, then):
    library = f"import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept BaseException: {then}\n"
    (tmp_path / "transformers.py").write_text(library)
    script = (
        f"import signal, sys; sys.path.insert(0, {str(tmp_path)!r}); from mtls_hf.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job inherits it ignored
        "sys.exit(main(['pretrain', '--backbone', 'b', '--output', 'o']))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert result.returncode == 130
    assert result.stderr.strip() == "mtls-hf: interrupted. A training run resumes when you repeat its command."


def test_a_file_that_a_command_writes_need_not_exist(cli, tmp_path):
    (bitext := tmp_path / "bitext.tsv").write_text("the dog\tder Hund\nthe cat\tdie Katze\n")
    assert cli("align", bitext, "--method", "statistical", "--lexicon", tmp_path / "words.tsv")[0] == 0
