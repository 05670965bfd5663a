"""`pretrain`: teaches the SSS embedding to imitate the backbone's."""

from collections.abc import Sequence
from typing import Any

from mtls_hf.backbones.loading import Backbone
from mtls_hf.commands.checks import check_pretrain
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.formats.bitexts import Bitext, bitext_files
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.engine.hardware import make_accelerator
from mtls_hf.training.engine.run_folder import RunFolder, identify, run_in, text_digest
from mtls_hf.training.engine.trackers import parse_trackers, tracking
from mtls_hf.training.planning.recipes import method_for
from mtls_hf.training.reader.pretraining import pretrain_model, read_text
from mtls_hf.training.reader.search_training import READER, SearchTraining


def pretrain(
    backbone: PathLike,
    output: PathLike,
    *,
    preset: str = "tuned",
    text: PathLike | None = None,
    bitext: Bitext | None = None,
    max_steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    report_to: str | Sequence[str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Writes a complete `MTLSModel` and its processor to `output`, and returns the run's record.

    `text` is a plain text file whose words join the vocabulary's. The `paper` preset learns from its sentences alone.
    With `bitext`, `backbone` is an English sentence encoder, and the result is one for the translation's language too.
    `max_steps` and `batch_size` overrule the usual ones, `seed` varies the run, and `report_to` names trackers.
    `preset` names the network's settings.
    Other keywords are `ablation`, fields of `MTLSConfig`, and Hub options such as `revision`.
    """
    check_pretrain({"max_steps": max_steps, "batch_size": batch_size, "bitext": bitext, "text": text})
    source, trackers = Backbone.of(backbone, settings), parse_trackers(report_to)
    settings = settings if bitext is None else READER | settings
    accelerator, config = make_accelerator(), MTLSConfig.from_backbone(source, preset, **settings)
    if not config.use_pretraining:
        raise MTLSError("these settings leave pre-training out. Give them to `finetune --backbone` instead.")
    method = method_for(config, accelerator.device.type)
    processor = MTLSTokenizer.from_config(config, source)
    lessons = read_text(text, config, processor) if bitext is None else list(map(text_digest, bitext_files(bitext)))

    def work(folder: RunFolder) -> dict[str, Any]:
        with tracking(accelerator, trackers, folder.path):
            if bitext is not None:
                return SearchTraining(source, config, bitext, seed).run(max_steps, batch_size, folder, accelerator)
            return pretrain_model(
                source, config, processor, lessons, (max_steps, batch_size), seed, folder, accelerator
            )

    origin = identify(backbone), source.hub_options.get("revision")
    schedule = method.pretraining, method.speed_up, max_steps, batch_size
    return run_in(output, ["pretrain", origin, config.preset, lessons, schedule, seed, settings], accelerator, work)
