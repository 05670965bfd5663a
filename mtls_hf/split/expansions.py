"""Rewrites the parts of a token that are not spelt like the words they stand for: `del` is `de el`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import accumulate

from mtls_hf.errors import damaged
from mtls_hf.text.characters import Characters, common_start, nfc
from mtls_hf.text.privacy import digest, seal, unseal
from mtls_hf.text.word_boundaries import with_plain_apostrophes

# A rule is found by the longest matching ending of a part, which is written between two of these marks.
# They are whitespace, so no part holds them.
TOKEN_EDGE, WORD_EDGE = "\n", "\t"
MAX_ENDING = 12
LEAD, LEAD_OVER_KNOWN = 2, 5  # how many more votes a rule for an ending needs than the rule that holds without it
MAX_CONTRACTION = 3  # an expanded token this short is learned whole, since `de|l` would teach `mode|l`

# How many characters to take off the end, and what to add. Each addition after the first is a new word.
Rule = tuple[int, tuple[str, ...]]
KEEP: Rule = (0, ("",))
Rules = dict[str, str]  # by the digest of its ending, and sealed under that ending, which may be a name
Finder = Callable[[str], Rule]
_RULE = re.compile(r"([0-9]{1,6}) (\S*(?: \S+)*)")


def expand(rules: Rules, part: str, is_first: bool, is_last: bool, find: Finder | None = None) -> list[str]:
    """The words of a part, which is a token's first, its last, both or neither. `find` is a `rule_finder`."""
    marked = _marked(nfc(part), is_first, is_last)
    removed, additions = rule = _own_rule(rules, marked) or (find or rule_finder(rules))(marked[1:][-MAX_ENDING:])
    if rule == KEEP or (is_first and is_last and len(additions) == 1):  # a token of one word stays as written
        return [part]
    form = nfc(part)
    stem = form[: len(form) - removed]
    first = stem + additions[0] if stem or not form[0].isupper() else additions[0].capitalize()
    return [first, *additions[1:]] if first and first == first.strip() else [part]


def expand_either_apostrophe(
    rules: Rules, part: str, is_first: bool, is_last: bool, find: Finder | None = None
) -> list[str]:
    """By rules that were learned with plain apostrophes. The words keep the part's own."""
    plain = with_plain_apostrophes(part)
    words = expand(rules, plain, is_first, is_last, find)
    if plain == part:
        return words
    return [part] if words == [plain] else [word.replace("'", "’") for word in words]


def divide(form: str, words: list[str], characters: Characters) -> list[tuple[str, list[str]]]:
    """A token's parts and their words. Words that are written out at either end come off, if no cluster is cut."""
    if len(form) <= MAX_CONTRACTION and form != "".join(words):
        return [(form, words)]
    edges = set(accumulate(map(len, characters.clusters(form)[:-1])))
    start, end, first, last = 0, len(form), 0, len(words)
    while last - first > 1 and form.endswith(word := words[last - 1], start + 1, end) and end - len(word) in edges:
        end, last = end - len(word), last - 1
    while last - first > 1 and form.startswith(word := words[first], start, end - 1) and start + len(word) in edges:
        start, first = start + len(word), first + 1
    written = [(word, [word]) for word in words]
    return [*written[:first], (form[start:end], words[first:last]), *written[last:]]


def learn_rules(parts: Iterable[tuple[str, tuple[str, ...], bool, bool]], known: Rules) -> Rules:
    """From each part's form, words, and whether it is first and last in its token.

    An ending gets the rule of most of the parts that have it, if a shorter ending or a `known` rule does not give
    that already.
    """
    seen = Counter(parts)
    if not known and all(words == (form,) for form, words, _, _ in seen):
        return {}
    votes: dict[str, Counter[Rule]] = defaultdict(Counter)
    for (form, words, is_first, is_last), count in seen.items():
        rule = _rule_for(form, words)
        whole, *shorter = _endings(form, is_first, is_last)
        votes[whole][rule] += count
        for ending in shorter:
            votes[ending][rule if rule[0] < len(ending) else KEEP] += 1
    rules = dict(known)
    # One example speaks for its own word, but it takes several to speak for others.
    lead = LEAD_OVER_KNOWN if known else LEAD
    for ending in sorted(votes, key=len):
        inherited = next(filter(None, (_own_rule(rules, ending[start:]) for start in range(len(ending) - 1))), KEEP)
        rule, count = votes[ending].most_common(1)[0]
        if count >= votes[ending][inherited] + (1 if ending[0] in (TOKEN_EDGE, WORD_EDGE) else lead):
            rules |= sealed_rules({ending: rule})
    return rules


def sealed_rules(by_ending: dict[str, Rule]) -> Rules:
    return {
        digest(ending): seal(f"{removed} {' '.join(additions)}", ending)
        for ending, (removed, additions) in by_ending.items()
    }


def _rule_for(form: str, words: tuple[str, ...]) -> Rule:
    if not words or any(word.split() != [word] for word in words):
        return KEEP
    first, *others = map(_lowered, words)
    kept = common_start(_lowered(form), first)
    return len(form) - kept, (first[kept:], *others)


def _lowered(part: str) -> str:
    return lower if len(lower := part.lower()) == len(part) else part


def _marked(part: str, is_first: bool, is_last: bool) -> str:
    return (TOKEN_EDGE if is_first else WORD_EDGE) + _lowered(part) + (TOKEN_EDGE if is_last else WORD_EDGE)


def _endings(part: str, is_first: bool, is_last: bool) -> list[str]:
    """The keys under which a rule for this part may stand, the whole part first and the shortest ending last."""
    marked = _marked(part, is_first, is_last)
    return [marked, *[marked[start:] for start in range(max(1, len(marked) - MAX_ENDING), len(marked) - 1)]]


def rule_finder(rules: Rules, cached: int = 0) -> Finder:
    """From an ending to the rule of its longest part that has one. It remembers so many, since words share them."""

    @lru_cache(cached)
    def find(ending: str) -> Rule:
        return _own_rule(rules, ending) or find(ending[1:]) if len(ending) > 1 else KEEP

    return find


def _own_rule(rules: Rules, ending: str) -> Rule | None:
    if not (sealed := rules.get(digest(ending))):
        return None
    if not (rule := _RULE.fullmatch(unseal(sealed, ending))):
        raise damaged("splitter.json")
    return int(rule[1]), tuple(rule[2].split(" "))
