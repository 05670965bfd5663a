"""`align`: word links in Pharaoh format, their score, and the word list that they imply."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from mtls_hf.data.cells import spell_tag
from mtls_hf.data.formats.bitexts import Bitext, parse_links, read_bitext
from mtls_hf.data.writing.new_files import check_are_new, write_new
from mtls_hf.files import PathLike
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.characters import nfc
from mtls_hf.translation.linking import LINKED, Linker, SplitPair, split_pairs

Links = set[tuple[int, int]]

_FEWEST_LINKS, _LEAST_SHARE = 2, 0.1  # for a translation to be listed


def align(
    bitext: Bitext,
    *,
    output: PathLike | None = None,
    method: str = "auto",
    backbone: PathLike | None = None,
    pretokenized: bool = False,
    gold: bool = False,
    lexicon: PathLike | None = None,
    words: PathLike | None = None,
) -> dict[str, Any]:
    """Links the words of `bitext`, a file or two. Returns the `method`, and as `links` a line for each pair.

    `method` is `"statistical"`, `"encoder"`, `"combined"` or `"auto"`, and `backbone` an encoder in place of LaBSE.
    With `pretokenized`, spaces part the words. So they do with `gold`, which reads links from a last column and adds
    `aer`, `precision` and `recall`, from 0 to 100.
    `output`, `lexicon` and `words` are new files for the links, the bilingual word list and the text as it was split.
    """
    check_are_new(output, lexicon, words)
    linker, splitter = Linker(method, backbone), None if pretokenized or gold else Splitter(bundled_fonts().characters)
    lines, split, tally, translations = [], [], Counter[str](), Counter[tuple[str, str]]()
    pairs = split_pairs(read_bitext(bitext), [splitter] * 2)
    for part in linker.parts(map(_with_checked_links, pairs) if gold else pairs):
        for one, chances in zip(*part, strict=True):
            links = [(source, target) for source, target in np.argwhere(chances > LINKED).tolist()]
            lines.append(" ".join(f"{source}-{target}" for source, target in links))
            if gold:
                tally += count_links(set(links), *parse_links(one.pair, chances.shape))
            if lexicon is not None:
                translations.update((nfc(one.source[s]).lower(), nfc(one.target[t]).lower()) for s, t in links)
            if words is not None:
                split.append(f"{' '.join(one.source)}\t{' '.join(one.target)}\n")
    for file, texts in (output, (f"{line}\n" for line in lines)), (lexicon, _word_list(translations)), (words, split):
        if file is not None:
            write_new(file, texts)
    return {"method": linker.method, "links": lines} | (link_scores(tally) if gold else {})


def _with_checked_links(one: SplitPair) -> SplitPair:
    """Before the long work."""
    parse_links(one.pair, (len(one.source), len(one.target)))
    return one


def count_links(found: Links, sure: Links, possible: Links) -> Counter[str]:
    return Counter(found=len(found), sure=len(sure), found_sure=len(found & sure), found_possible=len(found & possible))


def link_scores(tally: Counter[str]) -> dict[str, float]:
    """As Och and Ney (2003) define them."""
    shares = {
        "aer": 1 - (tally["found_sure"] + tally["found_possible"]) / max(1, tally["found"] + tally["sure"]),
        "precision": tally["found_possible"] / max(1, tally["found"]),
        "recall": tally["found_sure"] / max(1, tally["sure"]),
    }
    return {name: round(100 * share, 2) for name, share in shares.items()}


def _word_list(translations: Counter[tuple[str, str]]) -> Iterator[str]:
    """The most often linked first. A row's share is of the target word's links."""
    totals = Counter[str]()
    for (_, target), count in translations.items():
        totals[target] += count
    yield "source\ttarget\tlinks\tshare\n"
    for pair, count in translations.most_common():
        share = count / totals[pair[1]]
        if (
            share >= _LEAST_SHARE
            and (count >= _FEWEST_LINKS or share == 1)
            and all(any(map(str.isalnum, word)) for word in pair)
        ):
            yield "\t".join([*(spell_tag(word, "\t", False) for word in pair), str(count), f"{share:.2f}\n"])
