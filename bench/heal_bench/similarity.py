"""Trace similarity: how much of a healed run the run on the fixed version shares."""

from collections import Counter
from functools import cache

from rapidfuzz.distance import LCSseq

from heal_bench.key_points import KeyPoints

# The strict form takes time in proportion to the product of the lengths: some 10 s at this one.
_LARGEST_PRODUCT = 3 * 10**11


def similarity(healed: KeyPoints, reference: KeyPoints) -> tuple[float | None, float | None]:
    """The multiset form and the strict form, in percent. None where there is nothing to compare."""
    places = _places_in_reference(healed, reference)
    hits = [places[hit] for hit in healed.hits]
    shared = (Counter(hits) & Counter(reference.hits)).total()
    after = hits[healed.before_crash :]
    has_strict = after and len(after) * len(reference.hits) <= _LARGEST_PRODUCT
    return (
        round(100 * shared / len(hits), 2) if hits else None,
        round(100 * LCSseq.similarity(after, reference.hits) / len(after), 2)
        if has_strict
        else None,
    )


def _places_in_reference(healed: KeyPoints, reference: KeyPoints) -> list[int]:
    """For each point of the healed run. One that the reference lacks gets a place past its end."""
    known = {point: place for place, point in enumerate(reference.points)}

    @cache
    def lines(path: str) -> dict[int, int]:
        return line_map(healed.sources[path], reference.sources.get(path, ""))

    return [
        known.get((path, kind, lines(path).get(at, 0) if isinstance(at, int) else at), len(known))
        for path, kind, at in healed.points
    ]


def line_map(old: str, new: str) -> dict[int, int]:
    """Where each line is in the new text, if it is unchanged but for its indentation."""
    before, after = ([line.strip() for line in text.split("\n")] for text in (old, new))
    return {
        block.a + offset + 1: block.b + offset + 1
        for block in LCSseq.opcodes(before, after).as_matching_blocks()
        for offset in range(block.size)
    }
