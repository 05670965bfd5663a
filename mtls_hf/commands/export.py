"""`export`: writes a tagger as a folder that runs without `torch`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mtls_hf.commands.ready import ready_model
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import CARD_FILE, CONFIG_FILE, PathLike, check_is_empty
from mtls_hf.onnx.exporting import write_export
from mtls_hf.onnx.packages import EXPORT_PACKAGES, check_onnx_is_installed
from mtls_hf.tagger.choosing import ONE_LANGUAGE, known_code
from mtls_hf.tagger.saved_model import SavedModel


def export(
    model: PathLike | None = None,
    output: PathLike | None = None,
    *,
    language: str | None = None,
    fast: bool = False,
    int8: bool | None = None,
    **hub_options: Any,
) -> None:
    """Writes the tagger `model`, a folder or a Hub name, into the new or empty folder `output` as ONNX graphs.

    Without a `model` it takes the ready model, or with `fast` the small one. `language` picks one of its languages.
    `int8` is as in `predict`. Other keywords are Hub options, such as `revision` and `token`.
    """
    if output is None or (fast and model is not None):
        raise MTLSError("export needs --output, and takes --fast only in place of --model.")
    check_is_empty(output)
    check_onnx_is_installed(EXPORT_PACKAGES)
    saved = SavedModel(ready_model(language, fast) if model is None else model, **hub_options)
    parts = saved.parts()
    if model is not None and language is not None:
        if saved.packs is None:
            raise MTLSError(ONE_LANGUAGE)
        parts = parts.for_language(saved.packs, saved.packs.pack(known_code(language, saved.packs, "the model")))
    card = saved.read(CARD_FILE)
    try:
        Path(output).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="._", dir=output) as staging:
            write_export(parts, Path(staging), parts.uses_int8(int8))
            if card:
                Path(staging, CARD_FILE).write_bytes(card)
            for file in sorted(Path(staging).iterdir(), key=lambda file: file.name == CONFIG_FILE):
                file.replace(Path(output, file.name))  # the config makes the folder loadable, so it goes last
    except OSError as error:
        raise MTLSError(f"cannot write to the output folder {quoted(str(output), 200)}: {error.strerror}.") from error
