"""Corrects a word with one slip: a letter missing, added or wrong, or two swapped.

Every word that is one slip away is looked up in the vocabulary's index, so the work depends on the
typed word's length, and not on how many words or posts there are.
"""

import functools
import unicodedata
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import regex
from spellchecker import SpellChecker

from engagement import visibility
from engagement.storage import sql
from ranking.search import people, queries, words

MAX_CORRECTIONS = 4
# As in `ranking_learn_words`.
LENGTHS = range(3, 31)
# A short word in capitals is taken for an abbreviation, such as an airport's code.
ABBREVIATION_LETTERS = 4
# There is one way to leave a given letter out or to swap two, and many to type a wrong one.
STRAY_LETTER = 1 / 25
# Some stray letters are less random: a vowel for a vowel, or the key next to the right one.
NEAR_LETTER = 1 / 8
SOUND_ALIKE = ("aeiouy", "ckq", "csz")
KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
# A slip must explain the typed letters this many times better than random keys do. Nearly any three
# letters are one slip from a word on a large site, so it is the short words that this holds back.
EVIDENCE = 15
# How many of a word's posts are counted, and how many of the likeliest words are checked.
POSTS_COUNTED = 100
CHECKED = 5


class Candidate(NamedTuple):
    word: str
    term: str
    post_id: int | None


TYPED = """
SELECT word, ranking_fold(word), tsvector_to_array(ranking_words(word, 'ranking_every_word', false))
FROM unnest(%(words)s::text[]) word
"""


def corrections(
    query: queries.Query, wording: words.Words, reader_id: int | None
) -> dict[str, str]:
    """By typed word, the word that was meant, as a post that the reader may see spells it.

    A word is left alone if a visible post, the dictionary or a member's name has it.
    """
    if not wording.absent or not query.words:
        return {}
    unknown = {
        typed: folded
        for typed, folded, terms in sql.prepared(TYPED, {"words": list(query.words)})
        if len(terms) == 1 and wording.scope + terms[0] in wording.absent
        if len(folded) in LENGTHS and not (typed.isupper() and len(typed) <= ABBREVIATION_LETTERS)
        if not is_english(folded)
    }
    found = {}
    for typed, folded in list(unknown.items())[:MAX_CORRECTIONS]:
        meant = _likeliest(folded, wording, reader_id)
        if meant and not (wording.source is None and people.named(typed)):
            found[typed] = meant.capitalize() if typed.istitle() else meant
    # What would still be half unknown is nonsense, or another language.
    return found if 2 * (len(unknown) - len(found)) < len(set(query.words)) else {}


def slips(typed: str) -> dict[str, float]:
    """Each string that one slip turns into `typed`, with how likely that slip is."""
    letters = "".join(map(_alphabet, {ord(letter) // 128 for letter in typed}))
    found: dict[str, float] = defaultdict(float)
    for place in range(len(typed) + 1):
        before, this, after = typed[:place], typed[place : place + 1], typed[place + 1 :]
        for letter in letters:
            found[before + letter + this + after] += 1
        if this:
            found[before + after] += 1 if before.endswith(this) else STRAY_LETTER
            found[before + after[:1] + this + after[1:]] += 1
            near = _near(this)
            for letter in letters:
                found[before + letter + after] += NEAR_LETTER if letter in near else STRAY_LETTER
    del found[typed]
    return found


def _near(letter: str) -> str:
    alike = [group for group in SOUND_ALIKE if letter in group]
    keys = [row[max(at - 1, 0) : at + 2] for row in KEYBOARD if (at := row.find(letter)) >= 0]
    return "".join(alike + keys)


@functools.cache
def _alphabet(block: int) -> str:
    """The letters, as folding leaves them, among these 128 code points. Most scripts have one."""
    characters = map(chr, range(128 * block, 128 * (block + 1)))
    return "".join(
        letter
        for letter in characters
        if unicodedata.category(letter) in {"Ll", "Lo", "Mc", "Mn"}
        and unicodedata.is_normalized("NFKD", letter)
    )


IN_VOCABULARY = """
SELECT word, %(scope)s || (tsvector_to_array(to_tsvector('ranking_every_word', word)))[1], post_id
FROM string_to_table(%(words)s, ' ') word, LATERAL (
    SELECT post_id FROM ranking_word stored WHERE stored.word = %(scope)s || word.word
    ORDER BY post_id + 0 LIMIT 1
) used
"""
POSTS = f"""
SELECT term, cardinality(ranking_with_terms(quote_literal(term)::tsquery, {POSTS_COUNTED}))
FROM unnest(%(terms)s::text[]) term
"""


def _likeliest(typed: str, wording: words.Words, reader_id: int | None) -> str | None:
    # Letters of many scripts are no word, and would multiply the strings to look up.
    if len({ord(letter) // 128 for letter in typed}) > 2:
        return None
    likelihood = slips(typed)
    rows = sql.rows(IN_VOCABULARY, {"words": " ".join(likelihood), "scope": wording.scope})
    candidates = [Candidate(*row) for row in rows if row[1]]
    common, posts = words.common_terms(), words.posts_in(wording.scope)
    uncommon = list({each.term for each in candidates if each.term not in common})
    counts = dict(sql.prepared(POSTS, {"terms": uncommon})) if uncommon else {}

    def chance(candidate: Candidate) -> float:
        share = common.get(candidate.term) or counts[candidate.term] / posts
        return share * likelihood[candidate.word]

    likely = [each for each in candidates if chance(each) * 26 ** len(typed) >= EVIDENCE]
    for candidate in sorted(likely, key=chance, reverse=True)[:CHECKED]:
        if spelling := _in_post(candidate.word, candidate.post_id, wording.source, reader_id):
            return spelling
        others = words.with_every_term(
            words.parse(f'"{candidate.word}"', wording.source), reader_id
        )
        if others and (spelling := _in_post(candidate.word, others[0], wording.source, reader_id)):
            return spelling
    return None


TEXT = "SELECT lower(title || ' ' || body) FROM feed_post post WHERE id = %(post)s AND {listed}"
FOLD = "SELECT string_to_array(ranking_fold(%(lines)s), chr(10))"


def _in_post(folded: str, post_id: int | None, source: str | None, reader_id: int | None) -> str:
    """The word as this post spells it, or "" if the reader may not see it there."""
    parameters = {"post": post_id, "source": source, "reader": reader_id or 0}
    for (text,) in sql.prepared(TEXT.format(listed=visibility.listed(source)), parameters):
        if folded in text:
            return folded
        spelt = [
            word
            for word in dict.fromkeys(regex.findall(r"[\p{L}\p{M}]+", text))
            if not word.isascii() and len(unicodedata.normalize("NFKD", word)) <= 4 * len(folded)
        ]
        [(plain,)] = sql.prepared(FOLD, {"lines": "\n".join(spelt)})
        if folded in plain:
            return spelt[plain.index(folded)]
    return ""


def is_english(word: str) -> bool:
    hashes, wanted = _dictionary(), hash(word)
    return wanted in hashes[hashes.searchsorted(wanted) :][:1]


@functools.cache
def _dictionary() -> np.ndarray:
    """The sorted hashes of 160,000 English words, in a tenth of the memory that a set takes."""
    return np.sort(np.fromiter(map(hash, SpellChecker()), np.int64))
