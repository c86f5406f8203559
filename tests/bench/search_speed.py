"""Search through HTTP, against one bare query embedding and one bare Hamming scan in Postgres."""

from urllib.parse import urlencode

from ranking.search import download
from ranking.search.encoder import Encoder
from tests.bench.load import Figure, timed
from tests.bench.report import Row
from tests.bench.site import with_token
from tests.bench.vectors import DIMENSIONS, MODEL
from tests.services import model_dir

NEAREST = 200


def bare_embedding():
    """A function from a query to its vector."""
    folder = model_dir() / MODEL.replace("/", "--")
    return Encoder(download.Files(folder / download.TOKENIZER, folder / download.NETWORKS[0])).query


def bare_scan(connection):
    """A function from a vector to the 200 nearest posts, in a table of nothing but signatures."""
    connection.execute(
        "CREATE UNLOGGED TABLE IF NOT EXISTS bare_signature AS SELECT post_id,"
        f" ('x' || encode(signatures, 'hex'))::bit({DIMENSIONS}) signature FROM ranking_embedding"
    )
    connection.execute("VACUUM ANALYZE bare_signature")

    def scan(vector):
        bits = "".join("01"[sign] for sign in (vector > 0).tolist())
        order = f"bit_count(signature # B'{bits}')"
        statement = f"SELECT post_id FROM bare_signature ORDER BY {order} LIMIT {NEAREST}"
        return connection.execute(statement).fetchall()

    return scan


COMMONEST = """
SELECT word FROM (SELECT * FROM feed_post ORDER BY id LIMIT 5000) posts,
     regexp_split_to_table(lower(title || ' ' || body), '\\W+') word
WHERE length(to_tsvector('english', word)) > 0 GROUP BY word ORDER BY count(*) DESC, word LIMIT 400
"""


def queries(connection):
    titles = connection.execute(
        "SELECT left(coalesce(nullif(title, ''), body), 200) FROM feed_post ORDER BY id LIMIT 60"
    )
    words = [word for (word,) in connection.execute(COMMONEST)]
    return {
        "Sentences": [title.replace('"', "") for (title,) in titles],
        "The commonest words": words[:10] * 6,
        "Two common words": [f"{first} {second}" for first in words[:6] for second in words[6:16]],
        "Less common words": words[-60:],
        "Quoted common words": [f'"{word} {words[0]}"' for word in words[1:31]],
    }


def measure(site):
    """The spread of each row is over its queries."""
    embed, scan = bare_embedding(), bare_scan(site.db)

    def search(query, reader):
        path = f"/api/v1/search/?{urlencode({'q': query})}"
        response = site.request("GET", path, headers=with_token(reader))
        assert response.status == 200, response.body

    for reader in range(1, 31):
        search("warming every worker", reader)
    for kind, texts in queries(site.db).items():
        # In turns, so that both meet the same noise.
        pairs = [
            (timed(lambda q=q, n=n: search(q, n)), timed(lambda q=q: scan(embed(q))))
            for n, q in enumerate(texts, 1)
        ]
        whole, bare = (Figure.of([1000 * s for s in times]) for times in zip(*pairs, strict=True))
        yield Row(f"Search: {kind.lower()}", "ms", whole, "bare", bare, 2, 1.3)
    site.db.execute("DROP TABLE bare_signature")
