"""The config of an MTLS model: the network's settings, its heads, and where it came from."""

import os
from pathlib import Path
from typing import Any, Self

from mtls_hf.backbones.loading import BackboneLike
from mtls_hf.backbones.trimming import open_backbone
from mtls_hf.encode.vocabulary import special_token_ids, vocabulary_digest
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import first_head, head_records, recorded_head
from mtls_hf.model.settings import ModelSettings
from mtls_hf.model.sss_embedding import reader_class
from mtls_hf.presets import ABLATIONS, PRESETS, preset_name
from mtls_hf.remote_code import save_code
from mtls_hf.text.format_names import EXPORT_TYPE, FORMAT_VERSION
from mtls_hf.text.lemma_rules import sealed_label


class MTLSConfig(ModelSettings):
    model_type = "mtls"
    _auto_class = "AutoConfig"  # makes `save_pretrained` copy the code, for trust_remote_code

    format_version: int = FORMAT_VERSION
    backbone_name: str | None = None  # its Hub name, for the model card; never a local path
    preset: str = "tuned"  # a record of where the network's settings came from
    ablation: str | None = None  # likewise
    from_ready_model: bool = False  # it goes back to one, whose licence and credits it passes on
    origin: str | None = None  # which ready model it is, until it is trained further
    runs_in_int8: bool = False  # in ONNX Runtime, unless the user says otherwise

    heads: list[dict[str, Any]] | None = None  # each one's kind, field and labels. The first is that of `id2label`
    label_column: str | int | None = None  # the field of labels that have no record in `heads` yet
    # An entity must open with `B`, and close with `E` or `L` if those are labels. If unset, training decides it.
    strict_entities: bool | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version not in range(1, FORMAT_VERSION + 1):
            raise MTLSError(
                f"this checkpoint has format version {self.format_version!r}, but this mtls-hf reads versions up to "
                f"{FORMAT_VERSION}. Upgrade mtls-hf."
            )
        if not (self.use_vocabulary or self.use_glyphs or self.use_spelling):
            raise MTLSError("use_vocabulary, use_glyphs and use_spelling are all off, so nothing would read the words.")
        super().__post_init__(**kwargs)
        self._bring_up_to_date()
        # What remote code needs to load a checkpoint where this package is not installed.
        self.auto_map = {
            "AutoConfig": "configuration_mtls.MTLSConfig",
            "AutoModel": "modeling_mtls.MTLSModel",
            "AutoModelForTokenClassification": "modeling_mtls.MTLSForTokenClassification",
            "AutoModelForSequenceClassification": "modeling_mtls.MTLSForSequenceClassification",
            "AutoProcessor": "tokenization_mtls.MTLSTokenizer",
        }

    def _bring_up_to_date(self) -> None:
        """What an earlier format meant, in today's terms."""
        if self.format_version == 1:  # there, an entity tagger was strict only if it said so
            has_entities = self.is_tagger and self.head.field.is_entities
            self.strict_entities = self.strict_entities or (False if has_entities else None)
        if self.format_version < 5:  # which showed the rules for lemmas in plain text
            self.hides_private_words = False
            for record in (record for record in self.heads or () if record["kind"] == "lemmas"):
                sealed = list(map(sealed_label, record["labels"]))
                if record["labels"] == self.labels_by_id:
                    self.id2label = dict(enumerate(sealed))
                    self.label2id = {label: index for index, label in self.id2label.items()}
                record["labels"] = sealed
        self.format_version, self.preset = FORMAT_VERSION, preset_name(self.preset)

    @property
    def is_tagger(self) -> bool:
        """Whether it was saved with a tagger."""
        return self.architectures == ["MTLSForTokenClassification"]

    @property
    def labels_by_id(self) -> list[str]:
        return [label for _, label in sorted(self.id2label.items())]

    @property
    def head(self) -> Head:
        """The head of `id2label`."""
        return first_head(self.heads or [], self.labels_by_id, self.label_column, self.strict_entities)

    @property
    def all_heads(self) -> list[Head]:
        return [self.head, *map(recorded_head, (self.heads or [])[1:])]

    def note_training(self) -> None:
        """Temperatures hold only for the weights that they were measured on, and so does the name of a ready model."""
        self.origin = None
        self.heads = self.heads and [record | {"temperature": 1.0} for record in self.heads]

    def keep_layers(self, layers: int) -> None:
        """Keeps only this many of the backbone's bottom `layers`."""
        if not min(1, self.num_hidden_layers) <= layers <= self.num_hidden_layers:
            raise MTLSError(f"cannot keep {layers} layers: the backbone has {self.num_hidden_layers}.")
        self.num_hidden_layers = layers
        for name in self.architecture.layer_lists:
            setattr(self.text_config, name, getattr(self.text_config, name)[:layers])

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | ({"heads": head_records(self.all_heads)} if self.is_tagger else {})

    def to_json_file(self, json_file_path: str | os.PathLike[str], use_diff: bool = True) -> None:
        """Every way of saving or pushing a model comes here, after it has copied the code."""
        super().to_json_file(json_file_path, use_diff)
        save_code(Path(json_file_path).parent)

    @classmethod
    def get_config_dict(cls, name: str | os.PathLike[str], **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        values, unused = super().get_config_dict(name, **kwargs)
        if (kind := values.get("model_type", cls.model_type)) == EXPORT_TYPE:
            raise MTLSError(
                f"{quoted(str(name), 200)} is an export, which only predict, evaluate and Tagger open. Give the "
                "checkpoint that it was made from."
            )
        if kind != cls.model_type:
            raise MTLSError(
                f"{quoted(str(name), 200)} is a plain {quoted(str(kind))} checkpoint, not an MTLS one. To build on "
                "it, use from_backbone in place of from_pretrained, or --backbone in place of --model."
            )
        return values, unused

    @classmethod
    def from_backbone(
        cls, backbone: BackboneLike | None, preset: str = "tuned", layers: int | None = None, **settings: Any
    ) -> Self:
        """The config for an encoder on the Hub or in a folder. `layers` keeps the bottom ones only.

        `preset` names a set of values. With `frozen` or `fast`, `backbone` may be `None`.
        Other keywords are `ablation`, fields of this config or of the backbone's, or Hub options such as `token`.
        """
        if (preset := preset_name(preset)) not in PRESETS:
            raise MTLSError(f"there is no preset {quoted(preset)}. Choose one of {', '.join(PRESETS)}.")
        if (ablation := settings.pop("ablation", None)) not in (None, *ABLATIONS):
            raise MTLSError(f"there is no ablation {quoted(str(ablation))}. Choose one of {', '.join(ABLATIONS)}.")
        if ablation and preset == "plain":
            raise MTLSError("the preset plain has no reader, so there is nothing to leave out.")
        backbone = open_backbone(backbone, settings)
        text_config = backbone.load_config()
        own = {"num_labels", "attn_implementation", "output_attentions", *cls.__dataclass_fields__}
        for name in settings.keys() - own:
            if not hasattr(text_config, name):
                raise MTLSError(f"{quoted(name)} is a setting neither of MTLSConfig nor of the backbone's config.")
            setattr(text_config, name, settings.pop(name))

        values = PRESETS[preset] | ABLATIONS.get(ablation, {}) | settings
        if not text_config.num_hidden_layers:
            if not values.get("freeze_backbone"):
                raise MTLSError(f"the preset {preset} needs a backbone. Only frozen and fast do without one.")
            values["use_vocabulary"] = False
        elif preset == "fast":
            raise MTLSError("the preset fast takes no backbone. For a frozen one, choose the preset frozen.")
        config = cls(
            text_config=text_config, backbone_name=backbone.name_on_hub, preset=preset, ablation=ablation, **values
        )
        config.update({name: values.get(name, size) for name, size in reader_class(config).usual_sizes(config).items()})
        if layers is not None:
            config.keep_layers(layers)
        config.max_word_pieces = min(config.max_word_pieces, config.position_limit // 4)
        config.label2id = config.label2id or {label: index for index, label in config.id2label.items()}
        config._describe_vocabulary(backbone.tokenizer)
        return config

    def _describe_vocabulary(self, tokenizer: Any) -> None:
        special_ids = special_token_ids(tokenizer)
        self.vocabulary_digest = vocabulary_digest(tokenizer)
        if self.use_vocabulary:
            self.glyph_token_id = special_ids["unk_token"]
            return
        kept = sorted(special_ids.values())
        self.glyph_token_id, self.vocab_size = kept.index(special_ids["unk_token"]), len(kept)
        for name, piece in vars(self.text_config).items():
            if name.endswith("_token_id"):
                setattr(self.text_config, name, kept.index(piece) if piece in kept else None)
        self.pad_token_id = kept.index(special_ids["pad_token"])
