"""Vectors for a large site, without running the model on every post."""

import numpy as np

from ranking.search import vectors
from tests.stack import wait_for

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
SEEDS = 1000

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
