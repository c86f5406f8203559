import io

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from engagement.models import Heartbeat
from engagement.storage import sql
from feed.models import Post
from feed.posts import posts
from ranking import tasks
from ranking.models import Embedding, PostText, QueuedPost, Wording
from ranking.search import download, indexing, search, signatures, vectors
from tests import factories


def found(query):
    return search.find(query).ids


def index_posts():
    output = io.StringIO()
    call_command("index_posts", stdout=output)
    return output.getvalue()


def test_a_new_post_is_found_by_words_at_once_and_by_meaning_after_the_job(model):
    post = factories.post(body="My puppy chews every shoe")
    assert (found("puppy"), found("dog destroys footwear")) == ([post.pk], [])
    tasks.embed()
    assert found("dog destroys footwear") == [post.pk]
    assert indexing.waiting() == 0
    assert Heartbeat.objects.filter(name="ranking.tasks.embed").exists()


def test_an_edit_replaces_words_and_meaning(embed):
    post = factories.post(body="My puppy chews every shoe")
    embed()
    assert found("dog destroys footwear") == [post.pk]
    posts.edit(user_id=post.author_id, post_id=post.pk, body="Night trains in Europe")
    assert found("puppy") == found("dog destroys footwear") == []
    assert found("trains") == [post.pk]
    embed()
    assert found("sleeper rail") == [post.pk]


def test_copy_and_plain_sql_are_indexed_too(no_model, user):
    with connection.cursor().copy("COPY feed_post (author_id, body) FROM STDIN") as copy:
        copy.write_row((user.pk, "marzipan"))
    [post_id] = found("marzipan")
    sql.rows("UPDATE feed_post SET title = 'nougat'")
    assert found("nougat marzipan") == [post_id]
    assert indexing.waiting() == 2


def test_only_a_change_of_text_queues_a_post(embed, post):
    embed()
    post.may_trend = False
    post.save()
    assert (indexing.waiting(), Embedding.objects.count()) == (0, 1)


def test_a_deleted_post_leaves_nothing_behind(embed):
    factories.post()
    embed()
    factories.post()
    Post.objects.all().delete()
    embed()
    assert not any(table.objects.exists() for table in (Wording, PostText, Embedding, QueuedPost))


@pytest.mark.django_db(transaction=True)
def test_an_edit_during_embedding_does_not_wait_and_is_not_overwritten(model, embed, monkeypatch):
    post = factories.post(body="My puppy chews every shoe")
    real = model.post

    def overtaken(title, body):
        monkeypatch.undo()
        factories.at_once(lambda: Post.objects.update(body="Night trains in Europe"))
        factories.at_once(embed)
        return real(title, body)

    monkeypatch.setattr(model, "post", overtaken)
    embed()
    assert (found("sleeper rail"), found("dog destroys footwear")) == ([post.pk], [])


@pytest.mark.django_db(transaction=True)
def test_workers_share_the_queue_and_searches_miss_none_of_their_work(embed, monkeypatch):
    monkeypatch.setattr(indexing, "BATCH_SECONDS", 0)
    written = {post.pk for post in factories.posts(40)}
    factories.at_once(embed, embed, lambda: [found("numbered post") for _ in range(20)])
    embed()
    assert set(signatures.nearest(np.ones(384), 200)) == written


def test_a_new_post_does_not_wait_behind_an_import(model, monkeypatch):
    monkeypatch.setattr(indexing, "BATCH_SECONDS", 0)
    factories.posts(5)
    post = factories.post()
    indexing.embed_batch(model)
    assert Embedding.objects.get().post_id == post.pk


def test_changing_the_model_embeds_again_and_never_mixes_vectors(embed, settings, tmp_path):
    post = factories.post(body="My puppy chews every shoe")
    embed()
    (tmp_path / "other").symlink_to(download.folder())
    settings.SEARCH_MODEL = str(tmp_path / "other")
    assert (found("puppy"), found("dog destroys footwear")) == ([post.pk], [])
    embed()
    assert found("dog destroys footwear") == [post.pk]
    assert Embedding.objects.get().model == settings.SEARCH_MODEL


def test_index_posts_embeds_what_is_lacking_even_if_it_is_not_queued(model):
    factories.posts(3)
    QueuedPost.objects.all().delete()
    Wording.objects.all().delete()
    assert index_posts() == "Embedded 3 posts.\n"
    assert Embedding.objects.count() == Wording.objects.count() == 3
    assert index_posts() == "Embedded 0 posts.\n"


def test_an_interrupted_index_posts_keeps_its_work(model, monkeypatch):
    factories.posts(5)
    real = model.post

    def interrupted(title, body):
        if Embedding.objects.count() == 2:
            raise KeyboardInterrupt
        return real(title, body)

    with monkeypatch.context() as patch:
        patch.setattr(indexing, "BATCH_SECONDS", 0)
        patch.setattr(model, "post", interrupted)
        with pytest.raises(CommandError, match="Interrupted"):
            index_posts()
    assert index_posts() == "Embedded 3 posts.\n"


def test_without_the_model_posts_stay_queued_and_index_posts_says_why(no_model, post):
    tasks.embed()
    assert indexing.waiting() == 1
    with pytest.raises(CommandError, match=r"must hold tokenizer\.json"):
        index_posts()


@pytest.mark.django_db
@settings(max_examples=30)
@given(st.lists(st.integers(0, 6), max_size=30), st.integers(1, 35), st.sampled_from([64, 100]))
def test_the_scan_agrees_with_counting_bits_one_by_one(passages, count, dimensions):
    random = np.random.default_rng(len(passages))
    query = random.normal(size=dimensions)
    with transaction.atomic():
        sql.rows("TRUNCATE ranking_embedding")
        stored = {
            post.pk: random.normal(size=(number, dimensions))
            for post, number in zip(factories.posts(len(passages)), passages, strict=True)
        }
        hashes = dict(sql.rows(f"SELECT id, {indexing.TEXT_HASH} FROM feed_post"))
        indexing.store(indexing.Embedded(post, hashes[post], stored[post]) for post in stored)
        distances = {
            post: ((rows > 0) != (query > 0)).sum(axis=1).min()
            for post, rows in stored.items()
            if len(rows)
        }
        expected = sorted(distances, key=lambda post: (distances[post], -post))[:count]
        assert signatures.nearest(query, count) == expected
        transaction.set_rollback(True)


def test_a_packed_vector_keeps_its_cosine():
    rows = np.random.default_rng(0).normal(size=(200, 384))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    packed = [vectors.pack(row[np.newaxis]) for row in rows]
    assert vectors.closest(rows[0], packed) @ rows[0] == pytest.approx(rows @ rows[0], abs=0.002)


def test_authors_take_turns(model, monkeypatch, user):
    monkeypatch.setattr(indexing, "BATCH_SECONDS", 0)
    quiet = factories.posts(2) + factories.posts(2)
    factories.posts(indexing.BATCH_POSTS + 50, user)
    for _ in range(6):
        factories.post(user)
        indexing.embed_batch(model)
    embedded = Embedding.objects.order_by("pk").values_list("post__author", flat=True)
    assert list(embedded) == [user.pk, quiet[2].author_id, quiet[0].author_id] * 2


def test_a_new_post_waits_neither_for_a_flood_nor_for_an_import_of_many_authors(
    model, monkeypatch, user, post
):
    monkeypatch.setattr(indexing, "BATCH_SECONDS", 0)
    Post.objects.bulk_create(Post(author=author, body="Old") for author in factories.users(300))
    new = factories.post(post.author)
    for _ in range(2):
        factories.posts(3, user)
        indexing.embed_batch(model)
    assert Embedding.objects.filter(post=new).exists()
