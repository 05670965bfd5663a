"""Says so if LaBSE does not know the language of a text that it is to search."""

import logging
from collections.abc import Sequence

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.backbones.scripts import has_script
from mtls_hf.errors import MTLSError, as_text
from mtls_hf.multilingual.identification import SAMPLE_CHARACTERS
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.choosing import LEAST_CONFIDENCE, guessing_confidence

logger = logging.getLogger(__name__)

_SAMPLED_LINES, _TRIED_CHARACTERS = 100, 1500
# Of the ready model's languages, which it is sure of in any case, those that LaBSE's makers list.
_LISTED = frozenset(
    "afr ara bel ces dan deu ell eng fas fin fra gla gle hat hau heb hin hrv ind isl ita jav jpn kir kmr kor lat lav "
    "lit nld nno nob pol por ron rus slk slv spa sqi srp swe tur uig ukr uzb vie wol yid zho".split()
)
_REMEDY = (
    "If you have a translation of any text in it, train a search model, and give that with --model:\n"
    "  mtls-hf pretrain --backbone sentence-transformers/all-MiniLM-L6-v2 --bitext FILE --output my-search"
)


def check_language(lines: Sequence[str], name: str) -> None:
    """A script that it lacks is refused before any download."""
    sample = lines[:: 1 + len(lines) // _SAMPLED_LINES]
    if any(map(str.isalpha, text := "\n".join(sample))) and not has_script(LABSE, map(str.split, sample)):
        raise MTLSError(f"LaBSE lacks the script of {name}, so it cannot search that. {_REMEDY}")
    shipped = ShippedModel(fast=False)
    if (match := shipped.packs.identifier.best_match(text[:SAMPLE_CHARACTERS])).is_near:
        is_known = match.code in _LISTED
    else:
        is_known = guessing_confidence(shipped, text[:_TRIED_CHARACTERS]) >= LEAST_CONFIDENCE
    if not is_known:
        logger.warning(
            "LaBSE does not seem to know the language of %s, so expect poor hits. %s", as_text(name), _REMEDY
        )
