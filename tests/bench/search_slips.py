"""How often a word with one slip is found, and how often a right word or nonsense is corrected."""

import itertools
import random
import re
import statistics
import string
from collections import Counter
from urllib.parse import urlencode

KINDS = ("missing", "added", "wrong", "swapped")
SAMPLE = 100  # Words for each kind of slip. The other rows have four times as many.
TEXTS = "SELECT title || ' ' || body FROM feed_post WHERE visible ORDER BY id LIMIT 100000"
STOP_WORDS = "SELECT word FROM unnest(%s::text[]) word WHERE ts_lexize('english_stem', word) = '{}'"


def slip(word, kind, chance):
    """Any letter, the first too, with any other."""
    while True:
        at, letter = chance.randrange(len(word)), chance.choice(string.ascii_lowercase)
        this, after = word[at], word[at + 1 :]
        ends = (after, letter + this + after, letter + after, after[:1] + this + after[1:])
        if (typed := word[:at] + ends[KINDS.index(kind)]) != word:
            return typed


def words_in(text):
    return re.findall(r"\b[a-z]+\b", text.lower())


def vocabulary(connection):
    """How often each word of four letters or more is used, less the stop words."""
    texts = connection.execute(TEXTS)
    uses = Counter(word for (text,) in texts for word in words_in(text) if len(word) >= 4)
    for (word,) in connection.execute(STOP_WORDS, [list(uses)]).fetchall():
        del uses[word]
    return uses


def report(site, connection, seed):
    def search(query):
        response = site.request("GET", f"/api/v1/search/?{urlencode({'q': query, 'limit': 10})}")
        assert response.status == 200, (query, response.body)
        return response.json()

    def finds(word, kind):
        """Whether the first ten posts have the word, and whether they do or it is offered."""
        answer = search(slip(word, kind, chance))
        cards = answer["results"]
        found = any(word in words_in(f"{card['title']} {card['body']}") for card in cards)
        return found, found or word in answer["suggestions"]

    def share(outcomes):
        return f"{statistics.mean(outcomes):.1%}"

    chance, uses = random.Random(seed), vocabulary(connection)
    print(f"\n| Letters | Drawn | Found | {' | '.join(KINDS).title()} | Found or offered |")
    print("|---" * (4 + len(KINDS)) + "|")
    for letters, lengths in (("5 or more", range(5, 99)), ("4", [4])):
        words = sorted(word for word in uses if len(word) in lengths)
        for name, weights in (("By use", [uses[word] for word in words]), ("Evenly", None)):
            by_kind = [
                [finds(word, kind) for word in chance.choices(words, weights, k=SAMPLE)]
                for kind in KINDS
            ]
            found, offered = zip(*itertools.chain(*by_kind), strict=True)
            columns = [found, *([hit for hit, _ in outcomes] for outcomes in by_kind), offered]
            print(f"| {letters} | {name} | {' | '.join(map(share, columns))} |", flush=True)

    print("\n| Query | Corrected | Finds posts |\n|---|---|---|")
    once = [word for word, count in uses.items() if count == 1] or [*uses]
    queries = {"A word that one post has": chance.choices(once, k=4 * SAMPLE)}
    for lengths in (range(4, 6), range(6, 11)):
        queries[f"{lengths[0]} to {lengths[-1]} random letters"] = [
            "".join(chance.choices(string.ascii_lowercase, k=chance.choice(lengths)))
            for _ in range(4 * SAMPLE)
        ]
    for name, texts in queries.items():
        answers = [search(text) for text in texts]
        shares = (
            share(bool(each[field]) for each in answers) for field in ("corrected", "results")
        )
        print(f"| {name} | {' | '.join(shares)} |", flush=True)
