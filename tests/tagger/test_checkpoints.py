"""A damaged checkpoint is refused by name, on every way in."""

import base64
import json
import os
import shutil
import zlib

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import refusal
from transformers import AutoModel, AutoProcessor, pipeline

from mtls_hf import MTLSError, Tagger
from mtls_hf.render.font_archive import BUNDLED_FONTS, FontArchive


@pytest.fixture
def copy(pos_model, tmp_path):
    return shutil.copytree(pos_model, tmp_path / "copy")


def change_weights(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


def change_json(path, change):
    values = json.loads(path.read_bytes())
    change(values)
    path.write_text(json.dumps(values))


def zero_bytes(folder, start, stop):
    data = bytearray((folder / "model.safetensors").read_bytes())
    start, stop = int(start * len(data)), int(stop * len(data))
    data[start:stop] = bytes(stop - start)
    (folder / "model.safetensors").write_bytes(data)


def count_layers(folder, layers):
    change_json(folder / "config.json", lambda config: config["text_config"].update(num_hidden_layers=layers))


DAMAGE = {
    "second half zeroed": (lambda folder: zero_bytes(folder, 0.5, 1), "all zeros"),
    "a block zeroed": (lambda folder: zero_bytes(folder, 0.6, 0.62), "all zeros"),
    "whole weights zeroed": (
        lambda folder: change_weights(folder, lambda old: {n: w * ("encoder" not in n) for n, w in old.items()}),
        "all zeros",
    ),
    "NaN": (
        lambda folder: change_weights(folder, lambda old: old | {"classifier.bias": torch.full([4], torch.nan)}),
        "classifier.bias has values that are not numbers",
    ),
    "a weight missing": (
        lambda folder: change_weights(folder, lambda old: {n: w for n, w in old.items() if "gate" not in n}),
        "lacks some of its weights",
    ),
    "a layer too few": (lambda folder: count_layers(folder, 3), "lacks some of its weights"),
    "a layer too many": (lambda folder: count_layers(folder, 1), "does not count, such as mtls.encoder.layer.1"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damaged_weights_are_refused(cli, copy, data, kind):
    damage, cause = DAMAGE[kind]
    damage(copy)
    assert cause in refusal(cli("evaluate", "--model", copy, "--data", data / "test.txt"))
    with pytest.raises(ValueError, match=cause):
        pipeline("ner", str(copy))


def test_fewer_layers_may_be_asked_for(pos_model):
    assert len(AutoModel.from_pretrained(pos_model, num_hidden_layers=1).encoder.layer) == 1


@pytest.mark.parametrize("place", [0.001, 0.9, 0.9999])
def test_a_flipped_byte_in_any_font_is_found_on_loading(place):
    data = bytearray(BUNDLED_FONTS.read_bytes())
    data[int(place * len(data))] ^= 0xFF
    with pytest.raises(MTLSError, match=r"fonts\.zip is damaged"):
        FontArchive(bytes(data))


@pytest.mark.parametrize(("difference", "is_refused"), [(1, False), (2, True)])
def test_a_checkpoint_notices_a_renderer_that_draws_differently(copy, difference, is_refused):
    def redraw(config):
        pixels = bytearray(zlib.decompress(base64.b64decode(config["specimen"]["pixels"])))
        pixels[0] += difference
        config["specimen"].update(pixels=base64.b64encode(zlib.compress(pixels)).decode(), uharfbuzz="0.1.2")

    change_json(copy / "tokenizer_config.json", redraw)
    if is_refused:
        with pytest.raises(MTLSError, match=r"pip install 'uharfbuzz==0\.1\.2'"):
            AutoProcessor.from_pretrained(copy)
    else:
        assert Tagger.from_pretrained(copy).tag([["."]]) == [["PUNCT"]]


@pytest.mark.parametrize(
    "name",
    "model.safetensors config.json tokenizer.json tokenizer_config.json fonts.zip splitter.json lookup.json".split(),
)
@pytest.mark.parametrize("damage", ["cut off", "missing"])
def test_a_damaged_checkpoint_gets_one_message(cli, copy, data, name, damage):
    if damage == "missing":
        (copy / name).unlink()
    else:
        os.truncate(copy / name, (copy / name).stat().st_size // 2)
    result = cli("evaluate", "--model", copy, "--data", data / "test.txt", "--json")
    if (name, damage) == ("lookup.json", "missing"):  # as in a tagger from `Trainer`
        assert json.loads(result[1])["baseline"] is None
    else:
        assert any(word in refusal(result) for word in ("damaged", "no config.json", "needs"))
