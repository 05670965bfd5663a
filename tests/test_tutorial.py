import re
import shlex
from pathlib import Path

from treebank_support import invented_treebank

import mtls_hf

PAGE = Path(__file__).parent.parent / "docs" / "tutorial.md"


def test_the_tutorials_commands_lead_to_a_tagged_corpus(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("first.conllu").write_text(invented_treebank(50, 0), encoding="utf-8")
    Path("test.conllu").write_text(invented_treebank(20, 1), encoding="utf-8")
    Path("texts").mkdir()
    for seed in 2, 3:
        text = " ".join(re.findall("# text = (.*)", invented_treebank(40, seed)))
        Path("texts", f"story {seed}.txt").write_text(text, encoding="utf-8")
    monkeypatch.setattr("mtls_hf.training.planning.budgets._MOST_EPOCHS", 12)

    commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)).splitlines()
    assert len(commands) == 9
    for line in commands:
        status, _, messages = cli(*shlex.split(line)[1:])
        assert status == 0, messages

    assert len(mtls_hf.read_labelled("second.conllu")) == 30
    tagged, right = mtls_hf.read_labelled("corpus/story 3.conllu"), invented_treebank(40, 3)
    assert [tag for sentence in tagged for tag in sentence.tags] == re.findall(r"(?m)^\d+\t.*?\t.*?\t(\w+)", right)
