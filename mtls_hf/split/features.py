"""What the classifier sees of a gap. Everything here is part of the saved format: a change needs a new version."""

import numpy as np

from mtls_hf.split.lexicon import Lattice
from mtls_hf.split.passage import Integers, Passage, stable_hash, top_bits

FEATURE_BITS = 20
_MIXER = 0x2545F4914F6CDD1D


class Templates:
    """Each template, such as `left+right.tag`, joins a few named facts into one hashed feature."""

    def __init__(self, facts: list[str], templates: list[str]) -> None:
        rows = sorted((template.split("+") for template in templates), key=len, reverse=True)
        self._salts = np.array([[stable_hash("+".join(row)) << 20] for row in rows])
        # The first fact of every template, then the second of those that have one, and so on.
        self._rounds = [
            np.array([facts.index(row[place]) for row in rows if place < len(row)]) for place in range(len(rows[0]))
        ]

    def features(self, facts: Integers, variant: np.ndarray | int = 0) -> Integers:
        """From [facts, cases] to [templates, cases]. Cases of different variants share no feature."""
        features = facts.take(self._rounds[0], 0) + (self._salts + variant)
        for rows in self._rounds[1:]:
            longer = features[: len(rows)]
            longer *= _MIXER
            longer += facts.take(rows, 0)
        return top_bits(features.view(np.uint64), FEATURE_BITS)


_WINDOWS = [(start, end) for start in range(-4, 3) for end in range(max(start + 1, -2), 5) if end - start <= 4]
_WINDOW_STARTS, _WINDOW_ENDS = np.array(_WINDOWS).T[:, :, None]
_NEAR = np.arange(-3, 3)[:, None]
_MARGIN_STEPS = np.array([-96, -64, -48, -36, -28, -20, -14, -8, -4, 0, 1, 4, 8, 14, 20, 28, 36, 48, 64, 96])

# A word is the lexicon's best guess on that side of the gap; `cover` is its best word across the gap.
# A run is letters, digits or signs up to the next change; a chunk reaches to the next space.
_WORDS = ["left2", "left", "right", "right2", "cover"]
_SPANS = [*_WORDS, "run_left2", "run_left", "run_right", "run_right2", "chunk_left", "chunk_right"]
_FACTS = [
    *(f"{start}:{end}" for start, end in _WINDOWS),
    *_SPANS,
    *(f"{word}.{fact}" for fact in ("length", "tag", "cost") for word in _WORDS),
    *(f"shape{offset}" for offset in _NEAR.flat),
    *["mark-1", "mark0", "margin", "cut", "cover.offset", "run_left.shape", "run_left.length", "run_right.length"],
    *["situation", "nothing"],
]
_TEMPLATES = Templates(
    _FACTS,
    [
        *(f"{start}:{end}" for start, end in _WINDOWS),
        *"""
    nothing  situation  situation+margin  margin  mark-1+0:1  mark0+1:2  mark0+1:3  -1:0+mark0
    shape-1+shape0  shape-2+shape-1+shape0+shape1  shape-1+shape0+shape1+shape2  shape-3+shape-2+shape-1+shape0
    -1:0+shape0+shape1  shape-2+shape-1+0:1  run_left.shape+run_left.length+0:1+shape1
    run_left.shape+0:2+shape2  run_left.length+run_right.length+situation
    run_left  run_right  run_left+run_right  run_left2+run_left  run_right+run_right2  run_left+0:1
    run_left2+0:1  -1:0+run_right2  chunk_left  chunk_right  chunk_left+chunk_right
    left+cut  right+cut  left+right  left2+left  right+right2  left+right.tag  left.tag+right
    left2.tag+left+cut  right+right2.tag+cut  left2.tag+left+right.tag  left.tag+right+right2.tag
    left.tag+right.tag+cut  left2.tag+left.tag+right.tag  left.tag+right.tag+right2.tag
    left.length+left.cost+cut  right.length+right.cost+cut  left.length+right.length+cut  left.cost+right.cost+cut
    left+right.length+right.cost  left.length+left.cost+right
    cover+cover.offset  cover.length+cover.cost+cut  cover.tag+left.tag+right.tag+cut
    """.split(),
    ],
)


def gap_features(passage: Passage, lattice: Lattice, gaps: Integers, situations: Integers) -> Integers:
    """The numbers of the features of each gap, as [templates, gaps]."""
    return _TEMPLATES.features(_facts(passage, lattice, gaps, situations), passage.is_space[gaps])


def _facts(passage: Passage, lattice: Lattice, gaps: Integers, situations: Integers) -> Integers:
    """[facts, gaps], in the order of `_FACTS`."""
    is_space = passage.is_space
    after = gaps + is_space[gaps]
    left, right = lattice.word_starts[gaps], lattice.word_ends[after]
    run_starts, run_ends = _runs(passage.groups)
    run_left, run_right = run_starts[gaps - 1], run_ends[after]
    chunk_starts, chunk_ends = _runs(is_space)
    spans = np.array(
        [
            (lattice.word_starts[left], left),
            (left, gaps),
            (after, right),
            (right, lattice.word_ends[right]),
            (lattice.cover_starts[gaps], lattice.cover_ends[gaps]),
            (run_starts[run_left - 1 - is_space[run_left - 1]], run_left),
            (run_left, gaps),
            (after, run_right),
            (run_right, run_ends[run_right + is_space[run_right]]),
            (chunk_starts[gaps - 1], gaps),
            (after, chunk_ends[after]),
        ]
    )
    starts, ends = spans[:, 0], spans[:, 1]
    lengths = ends - starts
    words = slice(len(_WORDS))
    costs, tags = lattice.costs_and_tags(starts[words], ends[words])
    margins = lattice.margins[gaps]
    return np.concatenate(
        [
            passage.span_hashes(gaps + _WINDOW_STARTS, gaps + _WINDOW_ENDS),
            passage.span_hashes(starts, ends),
            np.minimum(lengths[words], 6),
            tags - is_space[starts[words]],
            costs >> 3,
            passage.shapes[gaps + _NEAR],
            [
                passage.last_marks[gaps - 1],
                passage.last_marks[gaps],
                _MARGIN_STEPS.searchsorted(margins),
                margins > 0,
                (gaps - starts[4]) * (lengths[4] > 0),
                passage.shapes[run_left],
                np.minimum(gaps - run_left, 5),
                np.minimum(run_right - after, 5),
                situations,
                np.zeros_like(gaps),
            ],
        ]
    )


def _runs(values: np.ndarray) -> tuple[Integers, Integers]:
    """For each unit, the start and the end of the run of equal values that it stands in."""
    changes = np.concatenate([[True], values[1:] != values[:-1], [True]])
    edges = changes.nonzero()[0]
    runs = changes[:-1].cumsum()
    return edges[runs - 1], edges[runs]
