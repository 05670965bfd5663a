"""The scripts of a text, and whether a backbone has them. That is known before any download."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from mtls_hf.backbones.catalogue import KnownBackbone
from mtls_hf.render.font_archive import bundled_fonts

_RARE_SCRIPT_SHARE = 0.005  # of the words: quoted names, which can as well be drawn


def usual_scripts(sentences: Iterable[Sequence[str]]) -> Counter[str]:
    """The number of words in each script that is not rare."""
    characters, words, scripts = bundled_fonts().characters, Counter(chain.from_iterable(sentences)), Counter[str]()
    for word, count in words.items():
        scripts.update(dict.fromkeys(characters.letter_scripts(word), count))
    return Counter({script: count for script, count in scripts.items() if count >= _RARE_SCRIPT_SHARE * words.total()})


def has_script(backbone: KnownBackbone, sentences: Iterable[Sequence[str]]) -> bool:
    """That of most of the words."""
    scripts = usual_scripts(sentences)
    return 2 * sum(scripts[script] for script in backbone.scripts) > scripts.total()
