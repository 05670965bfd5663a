"""The second stage, which trains a frozen backbone's upper layers."""

import pytest
import torch
from safetensors.torch import load_file
from support import SMALL_CONTEXT, english, refusal

import mtls_hf
from mtls_hf.training.engine import loop


@pytest.fixture
def options(bert):
    data = {"train": english(30), "dev": english(40)[30:]}
    return {"backbone": bert, "preset": "frozen", "max_steps": 20, **data, **SMALL_CONTEXT}


def trained(folder, **options):
    mtls_hf.finetune(output=folder, **options)
    return load_file(folder / "model.safetensors")


def score_by(monkeypatch, *scores):
    monkeypatch.setattr("mtls_hf.training.tagger.run.Run.score", lambda _, left=iter(scores): next(left))  # noqa: B008


def test_tuning_that_helps_changes_the_upper_layers_and_stays_in_half_precision(options, tmp_path, monkeypatch):
    monkeypatch.setattr("mtls_hf.training.planning.frozen._TUNED_SHARE", 0.5)
    frozen = trained(tmp_path / "frozen", **options)
    score_by(monkeypatch, 50, 60, 60, 70, 80)
    tuned = trained(tmp_path / "tuned", tune=True, **options)
    changed = {name.split(".")[3] for name in tuned if ".layer." in name and not torch.equal(tuned[name], frozen[name])}
    assert changed == {"1"}
    assert tuned["mtls.encoder.layer.1.output.dense.weight"].dtype == torch.float16
    assert "frozen layers" not in (tmp_path / "tuned/README.md").read_text()


def test_tuning_that_does_not_help_leaves_the_best_frozen_tagger(options, tmp_path, monkeypatch):
    score_by(monkeypatch, 90, 20)
    frozen = trained(tmp_path / "frozen", **options)
    score_by(monkeypatch, 90, 20, 20, 80, 85)
    torch.testing.assert_close(trained(tmp_path / "tuned", tune=True, **options), frozen, rtol=0, atol=0)
    assert "frozen layers" in (tmp_path / "tuned/README.md").read_text()


def test_tuning_resumes_exactly(options, tmp_path, monkeypatch):
    options |= {"tune": True, "learning_rate": 1e-3}
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVED_STATES", 0)
    unbroken, take_step, calls = trained(tmp_path / "unbroken", **options), loop.take_step, iter(range(99))

    def stopping(job, *arguments):
        if next(calls) == 33:
            assert job.name == "tuning the backbone"
            raise KeyboardInterrupt
        return take_step(job, *arguments)

    monkeypatch.setattr(loop, "take_step", stopping)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "broken", **options)
    torch.testing.assert_close(trained(tmp_path / "broken", **options), unbroken, rtol=0, atol=0)


def test_the_plan_holds_sentences_back_for_tuning_and_says_when_it_cannot_tune(cli, bert, data, tmp_path):
    plan = "finetune", "--train", data / "train.txt", "--output", tmp_path, "--dry-run", "--tune"
    described = cli(*plan, "--backbone", bert, "--preset", "frozen")[1]
    assert all(words in described for words in ("held back", "Then tuning the top 2 layers", "that takes"))
    assert "there is no backbone" in cli(*plan, "--fast")[1]
    assert "trained anyway" in refusal(cli(*plan, "--backbone", bert))
    assert "Training 2 layers" in cli(*plan[:-1], "--no-tune", "--backbone", bert)[1]
