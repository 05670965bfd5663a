"""Rewrites the parts of a token that are not spelt like the words they stand for: `del` is `de el`."""

# A rule is found by the longest matching ending of a part, which is written between two of these marks.
# They are whitespace, so no part holds them.
TOKEN_EDGE, WORD_EDGE = "\n", "\t"
MAX_ENDING = 12

# How many characters to take off the end, and what to add. Each addition after the first is a new word.
Rule = tuple[int, tuple[str, ...]]
KEEP: Rule = (0, ("",))


def lowered(part: str) -> str:
    return lower if len(lower := part.lower()) == len(part) else part


def endings(part: str, is_first: bool, is_last: bool) -> list[str]:
    """The keys under which a rule for this part may stand, the whole part first and the shortest ending last."""
    marked = (TOKEN_EDGE if is_first else WORD_EDGE) + lowered(part) + (TOKEN_EDGE if is_last else WORD_EDGE)
    return [marked, *(marked[start:] for start in range(max(1, len(marked) - MAX_ENDING), len(marked) - 1))]


def find_rule(rules: dict[str, Rule], keys: list[str]) -> Rule:
    for key in keys:
        if key in rules:
            return rules[key]
    return KEEP


def apply_rule(rule: Rule, part: str) -> list[str]:
    removed, additions = rule
    stem = part[: len(part) - removed]
    first = stem + additions[0] if stem or not part[0].isupper() else additions[0].capitalize()
    return [first, *additions[1:]] if first.strip() == first != "" else [part]
