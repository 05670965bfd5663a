"""The tagger of a bitext's first side, and which of its fields are carried across."""

import logging
from collections.abc import Sequence

from mtls_hf.data.detect.names import listed
from mtls_hf.data.field_values import Fields, parse_fields
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.features import FeatureHead
from mtls_hf.heads.trees import TreeHead
from mtls_hf.multilingual.identification import SAMPLE_CHARACTERS
from mtls_hf.multilingual.packs import Packs
from mtls_hf.tagger.choosing import LanguageTaggers, open_taggers
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.fields import ALL, USUAL_FIELDS, plain_name
from mtls_hf.text.sentence import check_tag

logger = logging.getLogger(__name__)

_ENGLISH = "eng"
_ENGLISH_WORDS = frozenset("the of and that you she with have this not they his".split())
_LEAST_ENGLISH_SHARE = 0.05  # those are a sixth of English text
_HANDFUL, _FEW = 10, 50  # different words


def source_tagger(model: PathLike | SavedModel | None, language: str | None, fast: bool, sample: str) -> Tagger:
    """That of `model`, or else the ready one for the `language` of the `sample`."""
    taggers = open_taggers(model, language=language, fast=fast and model is None)
    if isinstance(taggers, LanguageTaggers):
        return taggers.for_language(language or _language_of(sample[:SAMPLE_CHARACTERS], taggers.packs))
    return taggers.for_language(None)


def _language_of(text: str, packs: Packs) -> str:
    """Too few words to tell, or English words of an unusual kind, count as English."""
    words, match = text.lower().split(), packs.identifier.best_match(text)
    is_handful = len({*words}) < _HANDFUL and 2 * sum(map(str.isascii, words)) >= len(words)
    has_english = sum(map(_ENGLISH_WORDS.__contains__, words)) > _LEAST_ENGLISH_SHARE * len(words)
    if _ENGLISH in packs.languages and (is_handful or (has_english and not (match.is_near and len({*words}) > _FEW))):
        code = _ENGLISH
    elif match.is_near:
        code = match.code
    else:
        raise MTLSError(
            f"the first side of the bitext is in none of the model's {len(packs.languages)} languages. Put a known "
            "language first, or name its language with --language, or give its tagger with --model."
        )
    logger.info("The first side seems to be in %s. If not, name it with --language.", packs.languages[code].name)
    return code


def carried_heads(heads: Sequence[Head], fields: Fields | None, is_ready: bool) -> list[Head]:
    """Those of the `fields`, or else the first. As in `finetune`, all of a ready model's leave its names out."""
    able = [head for head in heads if head.is_tag or isinstance(head, (FeatureHead, TreeHead))]
    asked, names = () if fields is None else parse_fields(fields), {head: head.conllu_name for head in able}
    if unknown := [name for name in asked if name != ALL and plain_name(name) not in map(plain_name, names.values())]:
        choices = f"Choose from {listed(list(names.values()))}" if able else "None of this model's fields can"
        raise MTLSError(f"the field {quoted(unknown[0])} cannot be carried across. {choices}.")
    if not able:
        raise MTLSError("only tags, names, features and trees can be carried across, and this model has none of those.")
    wanted = {*asked, *(USUAL_FIELDS if is_ready else names.values())} if ALL in asked else {*asked}
    wanted |= {"upos"} if wanted & {"feats", "xpos"} else set()  # which tells a doubtful word from one that has none
    chosen = [head for head in able if plain_name(names[head]) in map(plain_name, wanted)] or able[:1]
    for label in (label for head in chosen for label in head.labels):
        check_tag(label)
    return chosen
