"""What the network is made of. `MTLSConfig` adds its heads, and how it is built and saved."""

from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from mtls_hf.backbones.architectures import ARCHITECTURES, Architecture


def _backbone_setting(name: str) -> Any:
    """Lets `config.hidden_size` and the like be read and set as on the backbone's own config."""
    return property(
        lambda config: getattr(config.text_config, name), lambda config, value: setattr(config.text_config, name, value)
    )


class ModelSettings(PreTrainedConfig):
    sub_configs_defaults: ClassVar = {"text_config": SubConfigSpec(config_class=AutoConfig, model_type="bert")}

    text_config: Any = None  # the backbone's config

    use_vocabulary: bool = True  # covered words keep their pieces
    use_glyphs: bool = True  # without them this is the plain backbone, as a baseline
    glyph_token_id: int = 0  # the unknown piece, whose id glyph positions carry
    vocabulary_digest: int = 0  # tells the backbone's vocabulary from others; 0 if it is not known
    max_word_pieces: int = 64  # a word of more pieces counts as not covered
    skips_lone_spaces: bool = False  # a word's first piece is left out if it is only a space, as a frozen one's is
    max_word_patches: int = 20  # a longer word keeps this many from its two ends
    draw_strips: bool = False  # shape the whole word and cut it every 16 pixels, instead of a cluster to a patch

    read_sentences: bool = False  # the paper's Transformer over a sentence's patches, instead of the compact reader
    word_positions: bool = False  # there, a patch knows its word and its place in that, and not only its own number
    symbolic_only: bool = False  # leaves out the selective and the spatial embedding
    reader_width: int = 256
    num_experts: int = 8  # 0 leaves out the selective embedding
    active_experts: int = 2
    spatial_layers: int = 3
    reader_intermediate_size: int = 1536
    reader_dropout: float = 0.1
    patch_run_rows: int = 0  # of a table that remembers short runs of patches, for search

    freeze_backbone: bool = False  # the backbone lies beside the reader, and gets only a word's pieces
    use_end_pieces: bool = False  # the context gets a word's first and last piece, and not the mean of its pieces
    use_spelling: bool = False  # hashes of a word and its ends
    use_word_pairs: bool = False  # with the spelling, hashes of a word and each neighbour
    hides_private_words: bool = True  # a number or an address has the hashes of its outline
    spelling_rows: int = 65_536
    spelling_width: int = 32
    word_width: int = 256  # of the sum of a word's glyphs, spelling and backbone states
    projects_glyphs: bool = False  # to that width even if they have it, so that their share can start at zero
    context_layers: int = 0  # of the BiLSTM over those sums
    context_width: int = 160  # each way
    context_dropout: float = 0.3

    label_smoothing: float = 0.0
    use_scheme_loss: bool = False  # strict entities are also learned as whole sentences

    # Weights are stored divided by these, so under Adam they learn this many times as fast as the backbone's.
    reader_rate_scale: float = 25.0
    blend_rate_scale: float = 160.0
    context_rate_scale: float = 50.0
    spelling_rate_scale: float = 200.0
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

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.text_config.model_type]

    @property
    def embedding_size(self) -> int:
        """ALBERT's and ELECTRA's embeddings are narrower than their layers."""
        return getattr(self.text_config, "embedding_size", self.hidden_size)

    @property
    def has_context(self) -> bool:
        """Whether heads read the way round the backbone, and not the backbone's last layer."""
        return self.freeze_backbone or self.use_spelling or self.context_layers > 0

    @property
    def reader_output_size(self) -> int:
        return self.word_width if self.freeze_backbone else self.embedding_size

    @property
    def output_size(self) -> int:
        """The width of `last_hidden_state`."""
        if not self.has_context:
            return self.hidden_size
        return 2 * self.context_width if self.context_layers else self.word_width

    @property
    def layer_groups(self) -> list[range]:
        """The context gets the mean of each of these ranges of `hidden_states`."""
        last = self.num_hidden_layers
        if not self.freeze_backbone:
            return [range(last, last + 1)]
        if self.use_end_pieces:
            return [range(max(1, last // 2), last + 1)]
        return [range(last // 2, last // 2 + 1), range(max(1, last - 2), last + 1)]

    @property
    def word_state_size(self) -> int:
        """Of what the context takes of the backbone for a word."""
        return len(self.layer_groups) * (1 + self.use_end_pieces) * self.hidden_size

    @property
    def frozen_state_size(self) -> int:
        """The same, or 0 without a frozen backbone."""
        return self.word_state_size if self.freeze_backbone and self.num_hidden_layers else 0

    @property
    def first_position(self) -> int:
        return self.pad_token_id + 1 if self.architecture.counts_from_padding else 0

    @property
    def position_limit(self) -> int:
        return self.max_position_embeddings - self.first_position

    @property
    def dropout_share(self) -> float:
        """The other dropouts of a context and its heads are in proportion to `context_dropout`, up to the usual."""
        return min(1.0, self.context_dropout / ModelSettings.context_dropout)

    @property
    def head_dropout(self) -> float:
        """Without a context, as in the backbone's own token classifier."""
        if self.has_context:
            return self.context_dropout
        rates = (getattr(self.text_config, name, None) for name in self.architecture.head_dropouts)
        return next(rate for rate in rates if rate is not None)
