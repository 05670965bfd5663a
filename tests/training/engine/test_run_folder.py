from types import SimpleNamespace

import pytest
from filelock import FileLock

from mtls_hf import MTLSError
from mtls_hf.training.engine.run_folder import RunFolder, identify, run_in

LITTER = [".DS_Store", "Thumbs.db", "desktop.ini", "Desktop.ini", "._model.safetensors"]


def run_to_the_end(path, run="a"):
    def work(folder):
        folder.save_state({"step": 1})
        folder.publish(lambda staging: (staging / "model.safetensors").write_text("weights"))
        return {"steps": 2}

    return run_in(path, [run], SimpleNamespace(is_main_process=True), work)


@pytest.fixture
def killed_after_finishing(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "__exit__", lambda folder, *error: folder._lock.release())
        run_to_the_end(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", LITTER)
def test_a_file_managers_litter_neither_blocks_a_folder_nor_changes_a_model(tmp_path, name):
    (tmp_path / name).write_text("litter")
    with RunFolder(tmp_path, "given up before its first step"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [name]
    run_to_the_end(tmp_path)
    with_litter = identify(tmp_path)
    (tmp_path / name).unlink()
    assert identify(tmp_path) == with_litter


def test_a_users_hidden_file_still_blocks_it(tmp_path):
    (tmp_path / ".notes").write_text("mine")
    with pytest.raises(MTLSError, match="already holds something else"):
        run_to_the_end(tmp_path)


def test_the_same_command_clears_what_a_kill_left_after_the_end(killed_after_finishing):
    assert run_to_the_end(killed_after_finishing) == {"steps": 2}
    assert sorted(path.name for path in killed_after_finishing.iterdir()) == ["model.safetensors", "training.json"]


def test_another_command_clears_it_too_and_leaves_the_model(killed_after_finishing):
    with pytest.raises(MTLSError, match="already holds something else"):
        run_to_the_end(killed_after_finishing, "b")
    assert sorted(path.name for path in killed_after_finishing.iterdir()) == ["model.safetensors", "training.json"]


def test_the_work_of_a_run_that_is_still_ending_is_left_to_it(killed_after_finishing):
    with FileLock(killed_after_finishing / ".unfinished/lock"):
        assert run_to_the_end(killed_after_finishing) == {"steps": 2}
    assert (killed_after_finishing / ".unfinished/state.pt").exists()
