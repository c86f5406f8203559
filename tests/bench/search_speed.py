"""Search through HTTP, against one bare query embedding plus one bare Hamming scan in Postgres.

    python -m tests.bench.search_speed DATA_FOLDER [--posts 100000] [--keep FOLDER]

The folder's posts are repeated up to the wanted number. `fill_vectors`, `bare_embedding` and
`bare_scan` also serve other benchmarks.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from ranking import download, vectors
from ranking.encoder import Encoder
from tests.services import model_dir
from tests.stack import Stack, wait_for

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
SEEDS = 1000
NEAREST = 200

LACKING = """
SELECT id FROM feed_post post
WHERE NOT EXISTS (SELECT FROM ranking_embedding WHERE post_id = post.id) ORDER BY id
"""


def fill_vectors(connection):
    """Give every post that lacks one a noisy copy of a real vector, and empty the queue.

    Takes an autocommit connection to a running site, whose worker makes the real vectors.
    """

    def count(table):
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    wait_for(lambda: count("ranking_embedding") >= SEEDS or not count("ranking_queuedpost"), 300)
    connection.execute("DELETE FROM ranking_queuedpost")
    real = connection.execute(
        f"SELECT substr(vectors, 1, {DIMENSIONS}) FROM ranking_embedding"
        " WHERE vectors <> '' ORDER BY id LIMIT 30000"
    )
    seeds = np.array([np.frombuffer(packed, np.int8) for (packed,) in real], np.float32)
    seeds /= np.linalg.norm(seeds, axis=1, keepdims=True)
    random = np.random.default_rng(0)
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('embeddings', 0))")
        posts = [post for (post,) in connection.execute(LACKING)]
        load = "COPY ranking_embedding (post_id, model, signatures, vectors) FROM STDIN BINARY"
        with connection.cursor().copy(load) as copy:
            copy.set_types(["bigint", "text", "bytea", "bytea"])
            for start in range(0, len(posts), 10_000):
                batch = posts[start : start + 10_000]
                made = random.choice(seeds, len(batch))
                made += 0.03 * random.standard_normal(made.shape, np.float32)
                signs = np.frombuffer(vectors.signatures(made), f"V{DIMENSIONS // 8}").tolist()
                packed = np.frombuffer(vectors.pack(made), f"V{DIMENSIONS}").tolist()
                for post, signature, vector in zip(batch, signs, packed, strict=True):
                    copy.write_row((post, MODEL, signature, vector))
    connection.execute("VACUUM ANALYZE ranking_embedding, ranking_wording, ranking_queuedpost")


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


REPEAT = """
INSERT INTO feed_post (author_id, title, body, created_at)
SELECT author_id, title, body, created_at FROM generate_series(1, %(missing)s), LATERAL (
    SELECT * FROM feed_post WHERE external_id IS NOT NULL
) originals LIMIT %(missing)s
"""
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


def milliseconds(call):
    began = time.perf_counter()
    call()
    return (time.perf_counter() - began) * 1000


def measure(site, connection):
    embed, scan = bare_embedding(), bare_scan(connection)

    def search(query):
        response = site.request("GET", f"/api/v1/search/?{urlencode({'q': query})}")
        assert response.status == 200, response.body

    print(f"First search: {milliseconds(lambda: search('first')):.0f} ms\n")
    for _ in range(30):
        search("warming every worker")
    print("| Queries | Search, median | Search, 95% | Bare, median | Ratio of medians |")
    print("|---|---|---|---|---|")
    for kind, texts in queries(connection).items():
        # In turns, so that both meet the same noise.
        pairs = [
            (milliseconds(lambda q=q: search(q)), milliseconds(lambda q=q: scan(embed(q))))
            for q in texts
        ]
        whole, bare = map(statistics.median, zip(*pairs, strict=True))
        slow = statistics.quantiles([pair[0] for pair in pairs], n=20)[-1]
        print(f"| {kind} | {whole:.1f} ms | {slow:.1f} ms | {bare:.1f} ms | {whole / bare:.2f} |")
    connection.execute("DROP TABLE bare_signature")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder for import_data")
    parser.add_argument("--posts", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="keep the site here, and fill it only once")
    parser.add_argument("--port", type=int)
    options = parser.parse_args()
    folder, env = options.keep and options.keep.resolve(), {"TALLYFEED_RATE_LIMIT_SCALE": "1000"}
    with Stack(data_dir=folder, env=env, port=options.port) as site, site.connect() as connection:
        site.manage("import_data", options.data.resolve())
        [(present,)] = connection.execute("SELECT count(*) FROM feed_post")
        if (missing := options.posts - present) > 0:
            took = milliseconds(lambda: connection.execute(REPEAT, {"missing": missing}))
            print(f"Added {missing:,} posts, with their words, in {took / 1000:.1f} s.")
            connection.execute("VACUUM ANALYZE feed_post")
        fill_vectors(connection)
        measure(site, connection)


if __name__ == "__main__":
    main()
