"""`finetune`: reads the data, asks for a plan, carries it out and publishes the tagger."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from accelerate import Accelerator
from tqdm import tqdm

from mtls_hf.backbones.loading import take_hub_options
from mtls_hf.commands.adapt.from_text import SELF_TRAINING, TextTeaching
from mtls_hf.commands.adapt.student import Student
from mtls_hf.commands.checks import check_finetune
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.plain_text import Reading
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.lookup import load_lookup
from mtls_hf.files import PathLike
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.corpus.labelled import Labelled, read_data, with_dev_files
from mtls_hf.training.corpus.material import Material, read_material
from mtls_hf.training.corpus.model_labels import read_text
from mtls_hf.training.engine.hardware import make_accelerator
from mtls_hf.training.engine.loop import seed_torch
from mtls_hf.training.engine.run_folder import RunFolder, check_may_hold_run, run_in, text_digest
from mtls_hf.training.engine.trackers import parse_trackers, tracking
from mtls_hf.training.languages.corpora import Sources, read_language, sources_by_language
from mtls_hf.training.languages.planning import LanguagesStart
from mtls_hf.training.languages.run import LanguagesRun
from mtls_hf.training.planning.plan import Options, Plan
from mtls_hf.training.planning.starts import BackboneStart, ModelStart, Start, picked_start
from mtls_hf.training.publish.model_card import describe_data, public_name
from mtls_hf.training.publish.upload import create_repository, upload
from mtls_hf.training.splitter import train_splitter
from mtls_hf.training.tagger.run import Run

logger = logging.getLogger(__name__)


def finetune(
    *,
    train: Labelled | Mapping[str, Labelled] | None = None,
    output: PathLike,
    dev: Labelled | None = None,
    text: PathLike | None = None,
    lexicon: PathLike | None = None,
    backbone: PathLike | None = None,
    model: PathLike | None = None,
    fast: bool = False,
    preset: str | None = None,
    push_to_hub: str | None = None,
    public: bool = False,
    report_to: str | Sequence[str] | None = None,
    dry_run: bool = False,
    **keywords: Any,
) -> dict[str, Any]:
    """Writes a tagger, its processor and a model card to `output`, and returns the run's record.

    The same call resumes an interrupted run, and only returns the record of a finished one.
    `train` and `dev` are a path, a list of paths, or sentences. A treebank's folder as `train` gives both.
    A folder with such a folder for each language, or a mapping from languages to their data, gives one model of all.
    `text` is plain text and `lexicon` a word list to learn from.
    It starts from a `backbone`, goes on from a `model`, uses no backbone if `fast`, or else picks one.
    `preset` names the network's settings, and `report_to` trackers such as `"tensorboard"`.
    `push_to_hub` is a repository to upload to, which is private unless `public`.
    With `dry_run`, nothing is trained or written, and the plan is returned.

    Other keywords:
    - `fields` is `"all"` or names such as `"upos,lemma"`. `format` and `label_column` say how to read the data.
    - `layers`, `max_steps`, `epochs`, `batch_size` and `learning_rate` overrule the plan, and `seed` varies the run.
    - `tune` says whether a frozen backbone's upper layers are trained too, in a second stage. On a GPU they are.
    - With `from_scratch`, it does not start from a ready model.
    - With `compare_backbones`, XLM-R is tried on the labels too, and not only LaBSE.
    - With `disguise=False`, English gets no disguised copies.
    - Hub options such as `revision` and, for a new model, `ablation` and the fields of `MTLSConfig`.
    """
    starts = {"backbone": backbone, "model": model, "fast": fast, "preset": preset}
    check_finetune(
        {"train": train, "lexicon": lexicon, "public": public, "push_to_hub": push_to_hub} | starts | keywords
    )
    options, trackers, accelerator = Options.of(keywords), parse_trackers(report_to), make_accelerator()
    if not dry_run and accelerator.is_main_process:
        check_may_hold_run(output)  # before any download
    preset = "fast" if fast else preset
    if sources := sources_by_language(train):
        if any(one is not None for one in (dev, text, lexicon, model)):
            raise MTLSError(
                "several languages take no --dev, --text, --lexicon or --model. Put each one's dev file in its folder."
            )
        task = _several_languages(sources, backbone, preset, options, accelerator)
    else:
        task = _one_language(train, dev, text, lexicon, backbone, model, preset, options, accelerator)
    if dry_run:
        return task.plan.as_dict() | {"backbone": task.start.config.backbone_name, "description": task.plan.describe()}
    logger.info("%s", task.plan.describe())
    repository = cache(partial(create_repository, push_to_hub or "", public))
    uploads = push_to_hub and accelerator.is_main_process

    def work(folder: RunFolder) -> dict[str, Any]:
        if uploads:
            repository()  # first, so that a login that may not write there costs no run
        seed_torch(options.seed)
        with tracking(accelerator, trackers, folder.path):
            earlier = [task.plan.head_start.shipped.earlier] if task.plan.head_start else list(task.start.earlier)
            data = task.data | {"earlier": earlier}
            if text is None or not task.start.config.freeze_backbone:  # a trained backbone's reader has learned from it
                return task.run(folder).carry_out(data)
            return _then_from_text(task, text, data, options, folder, accelerator)

    identity = ["finetune", task.start.identity, task.plan.as_dict(), *task.identity]
    record = run_in(output, identity, accelerator, work)
    if uploads:
        upload(Path(output), repository(), record)
    return record


class _Task(NamedTuple):
    start: Start
    plan: Plan
    run: Callable[[RunFolder], Run | LanguagesRun]
    data: dict[str, Any]  # for the record
    identity: list[Any]  # of the data


def _then_from_text(
    task: _Task, text: PathLike, data: dict[str, Any], options: Options, folder: RunFolder, accelerator: Accelerator
) -> dict[str, Any]:
    """First the run that there would be without the text. Its tagger then teaches itself."""
    material, first = task.start.material, folder.scratch / "teacher"
    reading = Reading()
    items = read_text(text, reading, task.start.processor.characters, True, options.seed)  # which may refuse it
    run_in(first, [folder.run], accelerator, lambda own: task.run(own).carry_out(data))
    accelerator.wait_for_everyone()
    teacher = Tagger.from_pretrained(saved := SavedModel(first))
    gold, dev = task.plan.without_held_back(material.train) + material.invented, material.dev or task.plan.held_back
    student = Student(partial(ModelStart, saved, None), gold, dev, known=load_lookup(saved))
    teaching = TextTeaching(teacher, text, items, reading, SELF_TRAINING, student, material.word_list)
    asked = Options(**{name: getattr(options, name) for name in ("max_steps", "batch_size", "learning_rate", "seed")})
    return teaching.carry_out(asked, data, folder, accelerator)


def _one_language(
    train: Any,
    dev: Labelled | None,
    text: PathLike | None,
    lexicon: PathLike | None,
    backbone: PathLike | None,
    model: PathLike | None,
    preset: str | None,
    options: Options,
    accelerator: Accelerator,
) -> _Task:
    if dev is None and train is not None:
        dev = with_dev_files(train) or None
    saved = None if model is None else SavedModel(model, **take_hub_options(dict(options.settings)))
    material = read_material(train, dev, lexicon, saved, options)
    material.text = text
    start = _start(saved, backbone, preset, material, options)
    plan = start.plan(accelerator.device.type)

    def run(folder: RunFolder) -> Run:
        return Run(start.build(plan, accelerator), plan, material, folder, accelerator)

    data = _describe(material, plan, train, dev, lexicon)
    return _Task(start, plan, run, data, [material.identity(), text and text_digest(text)])


def _several_languages(
    sources: Sources, backbone: PathLike | None, preset: str | None, options: Options, accelerator: Accelerator
) -> _Task:
    reading = tqdm(sources.items(), "reading", unit="language", disable=not logger.isEnabledFor(logging.INFO))
    languages = [read_language(code, own, options) for code, own in reading]
    start = LanguagesStart(languages, backbone, preset or ("frozen" if backbone is None else "tuned"), options)
    plan = start.plan(accelerator.device.type)
    data = {"train": describe_data(None, [one for language in languages for one in language.sentences]), "dev": None}
    identity = [(one.code, [part.identity() for part in one.parts]) for one in languages]
    return _Task(start, plan, partial(LanguagesRun, start, plan, accelerator=accelerator), data, identity)


def _start(
    saved: SavedModel | None, backbone: PathLike | None, preset: str | None, material: Material, options: Options
) -> Start:
    if saved is not None:
        return ModelStart(saved, preset, material, options)
    if backbone is not None:
        return BackboneStart(backbone, preset or "tuned", material, options)
    return picked_start(preset or "frozen", material, options)


def _describe(material: Material, plan: Plan, train: Any, dev: Any, lexicon: PathLike | None) -> dict[str, Any]:
    data: dict[str, Any] = {"train": describe_data(train, material.train), "dev": describe_data(dev, material.dev)}
    if plan.held_back:
        data |= {"dev": describe_data(None, plan.held_back), "held_back": True}
    if lexicon is not None:
        data["lexicon"] = {"name": public_name(lexicon), "words": len(material.word_list)}
    if material.dev:
        data["dev_in_train"] = repeats = material.dev_in_train()
        if repeats:
            message = "%d of the %d dev sentences are also in the training data, which flatters the dev score."
            logger.warning(message, repeats, len(material.dev))
    return data


def learn_splitter(
    processor: MTLSTokenizer, train: Labelled, *, format: str | None = None, label_column: LabelColumn = None
) -> None:
    """Teaches `processor` to split raw text as `train` is split. It is saved with the processor.

    `train` is a path, a list of paths, or sentences. `format` and `label_column` say how to read it.
    """
    sentences, _ = read_data(train, "train", format=format, label_column=label_column)
    processor.splitter = train_splitter(sentences, processor.characters, known=processor.splitter)
