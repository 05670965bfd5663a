"""Plans one run on several languages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.backbones.choice import FOR_SPEED, FROZEN_LAYERS, OFFLINE
from mtls_hf.backbones.loading import Backbone, BackboneLike, fetched, take_hub_options
from mtls_hf.backbones.scripts import has_script, usual_scripts
from mtls_hf.backbones.trimming import open_backbone, trimmed_to
from mtls_hf.data.detect.names import listed
from mtls_hf.errors import MTLSError
from mtls_hf.presets import FOR_SEVERAL_LANGUAGES
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.sampler import labelled_examples
from mtls_hf.training.languages.corpora import LanguageData, guessing_heads
from mtls_hf.training.planning.budgets import languages_recipe
from mtls_hf.training.planning.head_start import HeadStart, shortened
from mtls_hf.training.planning.plan import Options, Plan
from mtls_hf.training.planning.recipes import COMPACT
from mtls_hf.training.planning.starts import BackboneStart
from mtls_hf.training.tagger.stages import Stage


@dataclass(frozen=True)
class LanguagesStage(Stage):
    def describe(self, layers: int) -> str:
        return f"Training one network{f' over {layers} frozen layers' * bool(layers)} for {self._budget()}"


@dataclass(frozen=True)
class LanguagesPlan(Plan):
    """Its heads are those that guess in any other language."""

    def tasks(self) -> list[str]:
        return []


class LanguagesStart(BackboneStart):
    def __init__(
        self, languages: Sequence[LanguageData], backbone: BackboneLike | None, preset: str, options: Options
    ) -> None:
        if preset not in FOR_SEVERAL_LANGUAGES or options.tune or options.compare_backbones:
            raise MTLSError(
                "several languages are learned over one frozen backbone, or with --fast. Leave out --tune and "
                "--compare-backbones, and give --backbone only with --preset frozen."
            )
        self.languages, words = languages, [[one.words for one in own.sentences] for own in languages]
        self.scripts = sorted({script for own in words for script in usual_scripts(own)})
        material, settings = Material([], []), dict(options.settings)
        if backbone is None and preset == "frozen" and any(has_script(LABSE, own) for own in words):
            backbone = fetched(LABSE, OFFLINE, **take_hub_options(dict(settings)))
            material.remarks.append(f"{LABSE.title} is used, frozen, since it has the script of some of the languages.")
        elif backbone is None:
            material.remarks.append(FOR_SPEED if preset == "fast" else f"{LABSE.title} has none of the scripts.")
        material.heads = guessing_heads(languages, backbone is not None)
        source: Backbone | None = (
            None if backbone is None else trimmed_to(open_backbone(backbone, settings), self.scripts)
        )
        super().__init__(
            source, preset, material, replace(options, settings={**FOR_SEVERAL_LANGUAGES[preset], **options.settings})
        )
        self.head_start = HeadStart.choose(self.config, [], options)
        if not (self.config.use_glyphs and self.config.use_spelling) or self.config.use_word_pairs:
            raise MTLSError("several languages need the glyphs and the spelling, and take no word pairs.")

    def plan(self, device: str) -> Plan:
        options, languages = self.options, self.languages
        examples = [one for language in languages for one in labelled_examples(language.sentences)]
        difficulty = max(head.difficulty for language in languages for head in language.heads)
        usual = languages_recipe(COMPACT, examples, options.batch_size, difficulty)
        usual = shortened(usual) if self.head_start else usual
        stage = LanguagesStage(examples, options.applied_to(usual, len(examples)), options.seed)
        fields = Counter(head.name for language in languages for head in language.heads)
        tasks = [
            f"Learning {len(languages)} languages at once: {listed([language.code for language in languages])}.",
            "The fields are " + ", ".join(f"{name!r} in {count}" for name, count in fields.items()) + " of them.",
        ]
        layers = options.layers or min(self.config.num_hidden_layers, FROZEN_LAYERS)
        reasons = [*tasks, *self.material.remarks, *([self.head_start.reason] if self.head_start else [])]
        return LanguagesPlan(self.material.heads, layers, {}, [stage], reasons, head_start=self.head_start)
