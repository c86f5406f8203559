"""Writing, editing and deleting posts, through the API and through the pages."""

from contextlib import contextmanager

from tests.bench.site import sentences
from tests.bench.survey.run import TIMES

POST_PAGE = r"/posts/(\d+)/"
HOLD = "UPDATE feed_post SET held_for = 'A repeat', hidden_at = now() WHERE id = %s"


@contextmanager
def written(run):
    """Each writer's posts and replies stay for the block, and are then deleted."""
    writers = zip(run.readers(TIMES), sentences(), strict=False)
    made = [(writer, by_api(writer, text), by_form(writer, text)) for writer, text in writers]
    yield
    for writer, from_api, from_forms in made:
        for post in from_api:
            writer.send("DELETE /api/v1/posts/{id}/", status=204, id=post)
        for post in from_forms:
            writer.submit("/posts/{id}/delete/", {}, to=f"/users/{writer.name}/", id=post)
        withdraw(run, writer)


def by_api(writer, text):
    new = {"title": "A new post", "body": f"{text} #bread"}
    post = writer.send("POST /api/v1/posts/", new, status=201).json()["id"]
    new = {"body": text, "reply_to": writer.run.site.viral}
    reply = writer.send("POST /api/v1/posts/ (a reply)", new, status=201).json()["id"]
    edit = {"body": f"Edited. {text} #bread"}
    writer.send("PATCH /api/v1/posts/{id}/", edit, says=edit, id=post)
    return post, reply


def by_form(writer, text):
    run, new = writer.run, {"title": "From a form", "body": f"**Fresh** #bread. {text}"}
    writer.send("POST /posts/preview/", new, has="<strong>Fresh</strong>")
    post = int(writer.submit("/posts/new/", new, to=POST_PAGE)[1])
    answer = {"body": f"I agree. {text}"}
    reply = writer.submit("/posts/{id}/reply/", answer, to=r"/posts/.*-(\d+)", id=run.site.viral)
    writer.submit("/posts/{id}/edit/", new | {"title": "Edited"}, to=POST_PAGE, id=post)
    assert run.has("feed_post WHERE id = %s AND title = 'Edited'", post)
    return post, int(reply[1])


def withdraw(run, writer):
    [post] = run.site.new_posts(1, author=writer.account)
    run.site.db.execute(HOLD, [post])
    writer.press("POST /posts/{id}/withdraw/", to="/posts/held/", id=post)
    assert not run.has("feed_post WHERE id = %s AND deleted_at IS NULL", post)
