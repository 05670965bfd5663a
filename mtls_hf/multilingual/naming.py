"""Languages' names and ISO 639 codes."""

from collections.abc import Mapping
from difflib import get_close_matches

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.characters import nfc


def english_name(code: str) -> str:
    """Anything but an ISO code is its own name."""
    from iso639 import Lang, is_language

    return Lang(code).name.partition(" (")[0] if is_language(code) else code


def find_language(given: str, names: Mapping[str, str]) -> str:
    """From a code or an English name: a key of `names`, or else the ISO 639-3 code of another language."""
    wanted = nfc(given).strip().replace("_", "-").casefold()
    codes = {name.casefold(): code for code, own in names.items() for name in (own, code.replace("_", "-"))}
    if wanted in codes:
        return codes[wanted]
    from iso639 import Lang, is_language

    spellings = wanted, wanted.title(), wanted.partition("-")[0] * (wanted.find("-") in (2, 3))  # as in `pt-BR`
    language = next((Lang(one) for one in spellings if is_language(one) and Lang(one).pt3), None)
    if language is None:
        near = [f"{names[codes[name]]} ({codes[name]})" for name in get_close_matches(wanted, codes, 2, 0.75)]
        raise MTLSError(
            f"{quoted(given)} names no language. "
            + (f"Did you mean {' or '.join(dict.fromkeys(near))}?" if near else "Give its ISO 639 code, such as fra.")
        )
    same = [code for code in names if is_language(code) and Lang(code) == language]
    members = [one.pt3 for one in language.individuals() if one.pt3 in names]
    if not same and len(members) > 1:  # one alone need not be what is meant, as Indonesian is not by Malay
        raise MTLSError(f"{language.name} is {' or '.join(f'{names[c]} ({c})' for c in members)}. Name one of them.")
    return same[0] if same else language.pt3
