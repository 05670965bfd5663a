"""Where sentences end by fixed rules, which hold wherever training has not shown otherwise."""

from collections.abc import Sequence

import regex

from mtls_hf.text.characters import Characters

_STOP = r"(?:(?!၊)[\p{Sentence_Terminal}།༎])"  # Unicode counts the Burmese comma as one
_CLOSERS = r"[\p{Pe}\p{Pf}\p{Pi}\"']*"
_TERMINAL = regex.compile(rf"[\p{{P}}\p{{S}}]*{_STOP}{_CLOSERS}")
# What people type for a full stop that their keyboard lacks, and the Greek question mark, which NFC makes a semicolon.
_STOPS_BY_SCRIPT = {
    "Ethi": {"፡፡", "::"},
    "Armn": {":"},
    "Grek": {";"},
    **{script: {"|", "||"} for script in ("Deva", "Beng", "Guru", "Orya")},
}
STOP_IN_TEXT = regex.compile(  # with the raised dot, which often ends a Coptic sentence
    rf"(?:{_STOP}|·(?!\p{{L}})"
    rf"|(?<=\p{{Ethiopic}} ?)(?:፡፡|::)|(?<=\p{{Armenian}} ?):|(?<=\p{{Devanagari}} ?)\|){_CLOSERS}"
)
_CLOSING_BRACKET = regex.compile(r"\p{Pe}+")
_QUOTE = regex.compile(r"[\p{Pf}\p{Pi}\"']+")
_FOOTNOTE = regex.compile(r"\[(\d{1,3}|\p{Ll})\]|[⁰¹²³⁴-⁹]+")
_CONTINUES = regex.compile(r"[,;:،、，；：၊፣፤]")
_EXCLAIMS = regex.compile(r"[?!؟፧]")
_UNSPACED_LETTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]")
_CASELESS_LETTER = regex.compile(r"[\p{Lo}\p{Georgian}]")
_QUOTATIVE = regex.compile(r"[とっ]")  # Japanese goes on after a quoted sentence: 「はい。」と言った。
# An initial, letters with stops between them, or a short form that stands before a name.
_ABBREVIATION = regex.compile(
    r"(?!I$)\p{Lu}|(?:\p{L}{1,2}\.)+\p{L}|Mrs?|Ms|Mme|Mlle|Dra?|Prof|Sra?|St|Mt|Gen|Rev|Capt|Col|Lt|Sgt|Fig|vs|cf"
    r"|(?i:доц|проф|акад|ул|вул|пер|просп|пл|пос|св|тов|ген|рис|табл|стр|κ|καθ)"
    r"|திரு|திருமதி|டாக்டர்|डॉ|प्रो|पं|ডা|ড|ዶ|د"
)
# A letter of a script without capitals, or the name of a Latin one in an Indian script, spelt here in Devanagari.
_INITIAL = regex.compile(r"(?=[\p{Arabic}\p{Hebrew}\p{Deva}])\p{Lo}|[एऎ][फचलमनऩस]़?्?|आर्?|[बसडजपटव][िी]|[जक]े|यू|क्यू|वा[ईय]")
_AS_DEVANAGARI = {point: 0x900 + point % 0x80 for point in range(0x980, 0xD80)}  # these blocks are laid out alike
_SYLLABLE = regex.compile(r"[\p{Tamil}\p{Telugu}\p{Kannada}\p{Malayalam}]\p{M}")  # an initial too, in the south
_BEFORE_NUMBER = regex.compile(r"\p{Ll}|(?i:pp|vols?|nos?|nr|al|approx|ca|ch|sec|art|eq|figs?|tab|abs|bd|pág|гл|σελ)")
_SECTION_NUMBER = regex.compile(r"\d+(?:\.\d+)*|[IVX]+")
_BEFORE_PLACE = regex.compile(r"[гдмор]|с|ст|оз")
_BEFORE_ORDINAL = regex.compile(r"(?i:am|im|vom|zum|zur|beim|de[rnms]|die|das)")
_MONTH = regex.compile(r"Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember")  # those that English spells otherwise
_MAX_PUNCTUATION_TOKEN = 32


def is_terminal(form: str) -> bool:
    return _TERMINAL.fullmatch(form[-_MAX_PUNCTUATION_TOKEN:]) is not None


def ends_by_rule(forms: Sequence[str], spaced: Sequence[bool], characters: Characters) -> list[bool]:
    """For each token of a paragraph, in NFC, whether a sentence ends after it. `spaced` tells if a space follows."""
    forms, ends = [form.replace("…", "...") for form in forms], [False] * len(forms)
    first = footnote_end = 0
    stop: int | None = None  # the sentence punctuation that has only closing punctuation after it so far
    script, with_capitals = "", set()  # of the last word, and of the capitals in this sentence
    for index, form in enumerate(forms):
        if form[0].isalpha():
            script = characters.script(form[0])
            if form[0].isupper():
                with_capitals.add(script)
        is_stop = (not form[-1].isalnum() and is_terminal(form)) or form in _STOPS_BY_SCRIPT.get(script, ())
        if stop is None and is_stop and not _is_abbreviation_stop(forms, spaced, index, first):
            stop = index
        if index + 1 < len(forms):
            if stop is None or index < footnote_end or _closes(forms, spaced, index + 1):
                continue
            if not spaced[index] and (size := _footnote_tokens(forms, index + 1)):
                footnote_end = index + size
                continue
            following = forms[index + 1]
            # A small letter says nothing where the writer uses no capitals, as in Coptic or Georgian.
            is_small = following[0].islower() and characters.script(following[0]) in with_capitals
            if is_small or _goes_on(forms[stop], form, spaced[index], following):
                stop = None
                continue
        ends[index] = True
        first, stop, with_capitals = index + 1, None, set()
    return ends


def _is_abbreviation_stop(forms: Sequence[str], spaced: Sequence[bool], index: int, first: int) -> bool:
    if forms[index] != "." or index == first or spaced[index - 1]:
        return False
    word, before = forms[index - 1], forms[index - 2] if index > first + 1 else ""
    after = "".join(forms[index + 1 : index + 2])
    if not before and _SECTION_NUMBER.fullmatch(word):
        return True
    if word.isdecimal():  # an ordinal
        return len(word) < 3 and bool(_BEFORE_ORDINAL.fullmatch(before) or _MONTH.fullmatch(after))
    if _ABBREVIATION.fullmatch(word):
        return True
    is_before_number = "".join(forms[index + 1 : index + 3]).lstrip("([")[:1].isdecimal()
    is_short = (is_before_number and _BEFORE_NUMBER.fullmatch(word)) or all(map(_is_initial, word.split(".")))
    return bool(is_short or _BEFORE_PLACE.fullmatch(word)) and not before.isdecimal()  # after a number, it is a unit


def _is_initial(word: str) -> bool:
    return bool(_SYLLABLE.fullmatch(word) or _INITIAL.fullmatch(word.translate(_AS_DEVANAGARI)))


def _footnote_tokens(forms: Sequence[str], index: int) -> int:
    return next((size for size in (1, 3) if _FOOTNOTE.fullmatch("".join(forms[index : index + size]))), 0)


def _closes(forms: Sequence[str], spaced: Sequence[bool], index: int) -> bool:
    """Whether this token still belongs to the sentence whose final punctuation came before it."""
    form = forms[index]
    if _QUOTE.fullmatch(form):
        # Which way a quotation mark faces depends on the language, so go by the spaces around it.
        opens_word = not spaced[index] and index + 1 < len(forms) and forms[index + 1][0].isalnum()
        return (form == "»" and not opens_word) if spaced[index - 1] else (form in "”’" or not opens_word)
    return is_terminal(form) or _CLOSING_BRACKET.fullmatch(form) is not None


def _goes_on(stop: str, last: str, is_spaced: bool, following: str) -> bool:
    if _CONTINUES.match(following) or (last != stop and _QUOTATIVE.match(following)):
        return True
    if _UNSPACED_LETTER.match(following):
        return False
    if stop.isascii() and is_terminal(stop) and not is_spaced:
        return True  # inside an address or a file name
    # Without capitals to go by, a quoted question is mostly followed by who asked it.
    return bool(_EXCLAIMS.match(stop) and _QUOTE.fullmatch(last) and _CASELESS_LETTER.match(following))
