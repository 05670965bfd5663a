import pytest

from mtls_hf import MTLSError
from mtls_hf.multilingual.naming import english_name, find_language

NAMES = {
    "fra": "French",
    "nob": "Norwegian Bokmål",
    "nno": "Norwegian Nynorsk",
    "ell": "Greek",
    "ind": "Indonesian",
    "my_talk": "my_talk",
}


@pytest.mark.parametrize(
    ("given", "code"),
    [
        *((name, "fra") for name in ("fra", "fr", "fre", "FR", "French", " french", "fr-CA", "fr_CA")),
        ("norwegian bokma\u030al", "nob"),
        ("Greek", "ell"),
        ("my_talk", "my_talk"),
        ("armenian", "hye"),
        ("hy", "hye"),
        ("ms", "msa"),
    ],
)
def test_a_language_is_found_by_any_code_or_its_name(given, code):
    assert find_language(given, NAMES) == code


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("Frnech", r"Did you mean French \(fra\)"),
        ("no", "Bokmål .* or Norwegian Nynorsk|Nynorsk .* or"),
        ("", "ISO 639"),
    ],
)
def test_a_slip_or_a_family_is_refused_with_the_choices(given, message):
    with pytest.raises(MTLSError, match=message):
        find_language(given, NAMES)


def test_names_have_no_remarks():
    assert list(map(english_name, ["ell", "swa", "my_talk"])) == ["Modern Greek", "Swahili", "my_talk"]
