"""The settings of an MTLS model."""

import os
from pathlib import Path
from typing import Any, ClassVar, Self

from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.pipeline_mtls import register_pipeline
from mtls_hf.presets import ABLATIONS, PRESETS
from mtls_hf.remote_code import flatten_code

# Here, because as remote code this is the only module that `pipeline` imports before it picks its class. A
# `custom_pipelines` entry would miss the alias "ner", and would demand trust_remote_code of the package's users.
register_pipeline()

FORMAT_VERSION = 1
ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
# Recipes pass these to `from_pretrained`. Here the head is always new, and given words always get their prefix space.
_NEEDLESS_OPTIONS = (
    "add_prefix_space",
    "finetuning_task",
    "ignore_mismatched_sizes",
    "low_cpu_mem_usage",
    "trust_remote_code",
    "use_fast",
    "use_safetensors",
)


def _backbone_setting(name: str) -> Any:
    """Lets `config.hidden_size` and the like be read and set as on the backbone's own config."""
    return property(
        lambda config: getattr(config.text_config, name), lambda config, value: setattr(config.text_config, name, value)
    )


class MTLSConfig(PreTrainedConfig):
    model_type = "mtls"
    _auto_class = "AutoConfig"  # makes `save_pretrained` copy the code, for trust_remote_code
    sub_configs_defaults: ClassVar = {"text_config": SubConfigSpec(config_class=AutoConfig, model_type="bert")}

    format_version: int = FORMAT_VERSION
    text_config: Any = None  # the backbone's config
    backbone_name: str | None = None  # its Hub name, for the model card; never a local path
    preset: str = "default"  # a record of where the values below came from
    ablation: str | None = None  # likewise
    label_column: str | int | None = None  # the column that `finetune` was told to learn
    strict_entities: bool = False  # an entity must open with `B`, and close with `E` or `L` if those are labels

    use_vocabulary: bool = True  # covered words keep their pieces
    use_glyphs: bool = True  # without them this is the plain backbone, as a baseline
    glyph_token_id: int = 0  # the unknown piece, whose id glyph positions carry
    max_word_pieces: int = 64  # a word of more pieces counts as not covered
    max_word_patches: int = 20  # a longer word keeps this many from its two ends
    draw_strips: bool = False  # shape the whole word and cut it every 16 pixels, instead of a cluster to a patch

    read_sentences: bool = False  # the paper's Transformer over a sentence's patches, instead of the compact reader
    symbolic_only: bool = False  # leaves out the selective and the spatial embedding
    reader_width: int = 256
    num_experts: int = 8  # 0 leaves out the selective embedding
    active_experts: int = 2
    spatial_layers: int = 3
    reader_intermediate_size: int = 1536
    reader_dropout: float = 0.1

    # Weights are stored divided by these, so under Adam they learn this many times as fast as the backbone's.
    reader_rate_scale: float = 25.0
    blend_rate_scale: float = 160.0
    head_rate_scale: float = 16.0

    # Pre-training. A weight of 0 leaves that loss out.
    use_pretraining: bool = True
    distribution_loss_weight: float = 1.0
    spatial_loss_weight: float = 1.0
    spatial_loss_temperature: float = 0.2
    spatial_loss_omits_positive: bool = False  # from its denominator, as in the paper
    squared_error_weight: float = 4.0

    hidden_size = _backbone_setting("hidden_size")
    vocab_size = _backbone_setting("vocab_size")
    num_hidden_layers = _backbone_setting("num_hidden_layers")
    num_attention_heads = _backbone_setting("num_attention_heads")
    max_position_embeddings = _backbone_setting("max_position_embeddings")
    hidden_dropout_prob = _backbone_setting("hidden_dropout_prob")
    attention_probs_dropout_prob = _backbone_setting("attention_probs_dropout_prob")
    classifier_dropout = _backbone_setting("classifier_dropout")
    intermediate_size = _backbone_setting("intermediate_size")
    hidden_act = _backbone_setting("hidden_act")
    initializer_range = _backbone_setting("initializer_range")
    layer_norm_eps = _backbone_setting("layer_norm_eps")
    type_vocab_size = _backbone_setting("type_vocab_size")
    pad_token_id = _backbone_setting("pad_token_id")

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version not in range(1, FORMAT_VERSION + 1):
            raise MTLSError(
                f"this checkpoint has format version {self.format_version!r}, but this mtls-hf reads versions up to "
                f"{FORMAT_VERSION}. Upgrade mtls-hf."
            )
        if not (self.use_vocabulary or self.use_glyphs):
            raise MTLSError("use_vocabulary and use_glyphs are both off, which leaves nothing to read words with.")
        if self.read_sentences and self.use_vocabulary:
            raise MTLSError("read_sentences replaces the whole embedding, so use_vocabulary must be off.")
        super().__post_init__(**kwargs)
        # What remote code needs to load a checkpoint where this package is not installed.
        self.auto_map = {
            "AutoConfig": "configuration_mtls.MTLSConfig",
            "AutoModel": "modeling_mtls.MTLSModel",
            "AutoModelForTokenClassification": "modeling_mtls.MTLSForTokenClassification",
            "AutoModelForSequenceClassification": "modeling_mtls.MTLSForSequenceClassification",
            "AutoProcessor": "tokenization_mtls.MTLSTokenizer",
        }

    @property
    def first_position(self) -> int:
        """RoBERTa counts positions from after its padding id."""
        return 0 if self.text_config.model_type == "bert" else self.text_config.pad_token_id + 1

    @property
    def position_limit(self) -> int:
        return self.text_config.max_position_embeddings - self.first_position

    @property
    def labels_by_id(self) -> list[str]:
        return [label for _, label in sorted(self.id2label.items())]

    def keep_layers(self, layers: int) -> None:
        if not 1 <= layers <= self.num_hidden_layers:
            raise MTLSError(f"cannot keep {layers} layers: the backbone has {self.num_hidden_layers}.")
        self.num_hidden_layers = layers

    def to_json_file(self, json_file_path: str | os.PathLike[str], use_diff: bool = True) -> None:
        """Every way of saving or pushing a model comes here, after it has copied the code."""
        super().to_json_file(json_file_path, use_diff)
        flatten_code(Path(json_file_path).parent)

    @classmethod
    def get_config_dict(cls, name: str | os.PathLike[str], **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        values, unused = super().get_config_dict(name, **kwargs)
        if (kind := values.get("model_type", cls.model_type)) != cls.model_type:
            raise MTLSError(
                f"{quoted(str(name), 200)} is a plain {quoted(str(kind))} checkpoint, not an MTLS one. To build on "
                "it, use from_backbone in place of from_pretrained, or --backbone in place of --model."
            )
        return values, unused

    @classmethod
    def from_backbone(
        cls, backbone: str | os.PathLike[str], preset: str = "default", layers: int | None = None, **settings: Any
    ) -> Self:
        """The config for a BERT or RoBERTa on the Hub or in a folder. `layers` keeps the bottom ones only.

        Other keywords are `ablation`, fields of this config or of the backbone's, or Hub options such as `token`.
        """
        if preset not in PRESETS:
            raise MTLSError(f"there is no preset {quoted(preset)}. Choose one of {', '.join(PRESETS)}.")
        if (ablation := settings.pop("ablation", None)) not in (None, *ABLATIONS):
            raise MTLSError(f"there is no ablation {quoted(str(ablation))}. Choose one of {', '.join(ABLATIONS)}.")
        if ablation and preset == "plain":
            raise MTLSError("the preset plain has no reader, so there is nothing to leave out.")
        hub_options = take_hub_options(settings)
        text_config = _load_backbone_config(backbone, hub_options)
        own = {"num_labels", "attn_implementation", "output_attentions", *cls.__dataclass_fields__}
        for name in settings.keys() - own:
            if not hasattr(text_config, name):
                raise MTLSError(f"{quoted(name)} is a setting neither of MTLSConfig nor of the backbone's config.")
            setattr(text_config, name, settings.pop(name))

        name_on_hub = None if Path(backbone).exists() else str(backbone)
        values = PRESETS[preset] | ABLATIONS.get(ablation, {}) | settings
        hidden = text_config.hidden_size  # a small backbone gets a small reader
        width, inner = (hidden, hidden * 8 // 3) if values.get("read_sentences") else (cls.reader_width, 2 * hidden)
        values = {"reader_width": min(width, hidden), "reader_intermediate_size": inner} | values
        config = cls(text_config=text_config, backbone_name=name_on_hub, preset=preset, ablation=ablation, **values)
        if layers is not None:
            config.keep_layers(layers)
        config.max_word_pieces = min(config.max_word_pieces, config.position_limit // 4)
        config.label2id = config.label2id or {label: index for index, label in config.id2label.items()}
        special_ids = special_token_ids(load_backbone_tokenizer(backbone, hub_options))
        if config.use_vocabulary:
            config.glyph_token_id = special_ids["unk_token"]
        else:
            kept = sorted(special_ids.values())
            config.glyph_token_id = kept.index(special_ids["unk_token"])
            config.vocab_size, config.pad_token_id = len(kept), kept.index(special_ids["pad_token"])
        return config


def refuse_file(model: str | os.PathLike[str]) -> None:
    if Path(model).is_file():
        raise MTLSError(f"{quoted(str(model), 200)} is a file. Give the folder that holds the model.")


def take_hub_options(settings: dict[str, Any]) -> dict[str, Any]:
    names = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")
    for name in _NEEDLESS_OPTIONS:
        settings.pop(name, None)
    return {name: settings.pop(name) for name in names if name in settings}


def special_token_ids(tokenizer: Any) -> dict[str, int]:
    roles = ("pad_token", "unk_token", "cls_token", "sep_token", "mask_token")
    return {role: tokenizer.convert_tokens_to_ids(getattr(tokenizer, role)) for role in roles}


def load_backbone_tokenizer(backbone: str | os.PathLike[str], hub_options: dict[str, Any]) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(backbone, **hub_options)
    except Exception as error:  # `tokenizers` raises the base class
        raise MTLSError(
            f"the tokenizer of the backbone {quoted(str(backbone), 200)} is damaged or could not be fetched. Check "
            "your network connection, or download the backbone again."
        ) from error
    # With no vocabulary file, `transformers` quietly builds a tokenizer of special tokens alone.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise MTLSError(f"the backbone {quoted(str(backbone), 200)} has no tokenizer files. Save its tokenizer there.")
    return tokenizer


def _load_backbone_config(backbone: str | os.PathLike[str], hub_options: dict[str, Any]) -> PreTrainedConfig:
    name = quoted(str(backbone), 200)
    refuse_file(backbone)
    try:
        values, _ = PreTrainedConfig.get_config_dict(backbone, **hub_options)
    except (OSError, ValueError) as error:
        raise MTLSError(
            f"cannot load the backbone {name}: it is not a model folder, and it could not be fetched from the Hub. "
            "Check its spelling, your network connection and, for a private model, your login."
        ) from error
    kind = values.get("model_type")
    if kind is None:
        raise MTLSError(f"the backbone {name} has no config.json with a model_type. Is it a model folder?")
    if kind == MTLSConfig.model_type:
        raise MTLSError(
            f"{name} is already an MTLS checkpoint. Use from_pretrained, or --model in place of --backbone."
        )
    if kind not in ARCHITECTURES or values.get("is_decoder"):
        raise MTLSError(
            f"the backbone {name} has the architecture {quoted(kind)}. MTLS supports the encoders "
            f"{', '.join(ARCHITECTURES)}."
        )
    for task_specific in ("architectures", "id2label", "label2id", "auto_map", "_name_or_path", "dtype", "torch_dtype"):
        values.pop(task_specific, None)
    return AutoConfig.for_model(**values)
