"""The demo's data: the Hong Kong Cantonese Corpus (K. K. Luke and May Wong, CC BY 4.0), from `pycantonese`."""

import unicodedata
from typing import Any

from mtls_hf.errors import MTLSError
from mtls_hf.text.sentence import Sentence

CREDIT = "the Hong Kong Cantonese Corpus (K. K. Luke and May Wong, CC BY 4.0)"


def read_hkcancor() -> tuple[list[Sentence], list[Sentence], list[Sentence]]:
    """Train, dev and test, split by conversation so that test speakers and topics are new."""
    try:
        from pycantonese import hkcancor
        from pycantonese.pos_tagging.hkcancor_to_ud import hkcancor_to_ud
    except ImportError as error:
        raise MTLSError("the demo's data comes with pycantonese. Install it: pip install pycantonese") from error

    def universal_tag(token: Any) -> str:
        # The corpus leaves punctuation untagged, which the library maps to X.
        is_punctuation = all(unicodedata.category(letter).startswith("P") for letter in token.word)
        return "PUNCT" if is_punctuation else str(hkcancor_to_ud(token.pos))

    train: list[Sentence] = []
    dev: list[Sentence] = []
    test: list[Sentence] = []
    conversations: Any = hkcancor().tokens(by_utterance=True, by_file=True)
    for number, conversation in enumerate(conversations):
        split = {4: dev, 9: test}.get(number % 10, train)
        split += [Sentence([token.word for token in said], list(map(universal_tag, said))) for said in conversation]
    return train, dev, test
