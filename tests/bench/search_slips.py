"""How often a word with one slip is found, and how often a right word or nonsense is corrected."""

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
    """How often each word of five letters or more is used, less the stop words."""
    texts = connection.execute(TEXTS)
    uses = Counter(word for (text,) in texts for word in words_in(text) if len(word) >= 5)
    for (word,) in connection.execute(STOP_WORDS, [list(uses)]).fetchall():
        del uses[word]
    return uses


def report(site, connection, seed):
    def search(query):
        response = site.request("GET", f"/api/v1/search/?{urlencode({'q': query, 'limit': 10})}")
        assert response.status == 200, (query, response.body)
        return response.json()

    def finds(word, kind):
        cards = search(slip(word, kind, chance))["results"]
        return any(word in words_in(f"{card['title']} {card['body']}") for card in cards)

    def share(outcomes):
        return f"{statistics.mean(outcomes):.1%}"

    chance, uses = random.Random(seed), vocabulary(connection)
    print(f"\n| One slip, in words drawn | All | {' | '.join(KINDS).title()} |")
    print("|---" * (2 + len(KINDS)) + "|")
    for name, weights in (("as often as posts use them", uses.values()), ("evenly", None)):
        by_kind = [
            [finds(word, kind) for word in chance.choices([*uses], weights, k=SAMPLE)]
            for kind in KINDS
        ]
        everything = [outcome for outcomes in by_kind for outcome in outcomes]
        print(f"| {name} | {' | '.join(map(share, [everything, *by_kind]))} |", flush=True)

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
