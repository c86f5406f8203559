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
from ranking.search import frequencies, people, queries, words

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
EVIDENCE = 60
# How many of a word's posts are counted, and how many of the likeliest words are checked.
POSTS_COUNTED = 100
CHECKED = 5
# A query of one word has no context to settle doubts, so other readings are offered. Each must be
# at least this likely beside the correction, or this many times as likely as a word left alone.
MAX_SUGGESTIONS = 3
BESIDE_CORRECTION = 1 / 200
OVER_TYPED = 3
# A word that only the dictionary has is as likely as one in this many posts.
ABSENT_POSTS = 0.1


class Candidate(NamedTuple):
    chance: float  # Its share of the posts, times the likelihood of the slip.
    word: str
    post_id: int | None


class Spelling(NamedTuple):
    corrections: dict[str, str]  # By typed word, the word that was meant.
    suggestions: tuple[str, ...] = ()  # What else a query of one word may have meant.


TYPED = """
SELECT word, ranking_fold(word), tsvector_to_array(ranking_words(word, 'ranking_every_word', false))
FROM unnest(%(words)s::text[]) word
"""


def check(query: queries.Query, wording: words.Words, reader_id: int | None) -> Spelling:
    """Words are given as a post that the reader may see spells them.

    A word is left alone if a visible post, the dictionary or a member's name has it.
    """
    alone = query.is_one_word
    if not query.words or not (wording.absent or (alone and wording.rare_terms)):
        return Spelling({})
    typed_words = [
        (typed, folded, wording.scope + terms[0] in wording.absent and not is_english(folded))
        for typed, folded, terms in sql.prepared(TYPED, {"words": list(query.words)})
        if len(terms) == 1 and len(folded) in LENGTHS
        if not (typed.isupper() and len(typed) <= ABBREVIATION_LETTERS)
    ]
    doubted = {
        typed: (folded, unknown) for typed, folded, unknown in typed_words if unknown or alone
    }
    found, offered = {}, []
    for typed, (folded, unknown) in list(doubted.items())[:MAX_CORRECTIONS]:
        candidates = _candidates(folded, wording)
        if not candidates or (wording.source is None and people.named(typed)):
            continue
        least = 0.0 if unknown else OVER_TYPED * _share_as_typed(wording)
        for candidate in candidates:
            corrects = unknown and typed not in found and _is_convincing(candidate, folded)
            if not (corrects or (alone and candidate.chance >= least)):
                continue
            if not (meant := _as_spelt(candidate, wording.source, reader_id)):
                continue
            meant = meant.capitalize() if typed.istitle() else meant
            if corrects:
                found[typed], least = meant, candidate.chance * BESIDE_CORRECTION
            else:
                offered.append(meant)
    # What would still be half unknown is nonsense, or another language.
    if 2 * (len(doubted) - len(found)) >= len(set(query.words)):
        found = {}
    return Spelling(found, tuple(offered[:MAX_SUGGESTIONS]))


def _share_as_typed(wording: words.Words) -> float:
    posts = ABSENT_POSTS if wording.absent else len(wording.rare_by_post)
    return posts / frequencies.posts_in(wording.scope)


def _is_convincing(candidate: Candidate, typed: str) -> bool:
    return bool(candidate.chance * 26 ** len(typed) >= EVIDENCE)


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


def _candidates(typed: str, wording: words.Words) -> list[Candidate]:
    """The likeliest words of the vocabulary that are one slip away, in that order."""
    # Letters of many scripts are no word, and would multiply the strings to look up.
    if len({ord(letter) // 128 for letter in typed}) > 2:
        return []
    likelihood = slips(typed)
    rows = sql.rows(IN_VOCABULARY, {"words": " ".join(likelihood), "scope": wording.scope})
    rows = [(word, term, post_id) for word, term, post_id in rows if term]
    common, posts = frequencies.common_terms(), frequencies.posts_in(wording.scope)
    uncommon = list({term for _, term, _ in rows if term not in common})
    counts = dict(sql.prepared(POSTS, {"terms": uncommon})) if uncommon else {}
    found = [
        Candidate((common.get(term) or counts[term] / posts) * likelihood[word], word, post_id)
        for word, term, post_id in rows
    ]
    return sorted(found, reverse=True)[:CHECKED]


def _as_spelt(candidate: Candidate, source: str | None, reader_id: int | None) -> str:
    """The word as a post spells it, or "" if the reader may see none that has it."""
    if spelling := _in_post(candidate.word, candidate.post_id, source, reader_id):
        return spelling
    others = words.with_every_term(words.parse(f'"{candidate.word}"', source), reader_id)
    return _in_post(candidate.word, others[0], source, reader_id) if others else ""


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
