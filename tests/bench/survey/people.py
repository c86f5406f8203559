"""What members do to the viral post and to its author, and their own notifications.

New accounts do it, since a block ends follows for good and a repeated report or view is ignored.
"""

from tests.bench.site import SERVICE_TOKEN
from tests.bench.survey.run import TIMES

CHANGED = {"changed": True}
# Each button's field, and the rows that it makes.
BUTTONS = {
    "/posts/{id}/like/": ("liked", "engagement_like WHERE user_id = %s"),
    "/users/reader1/follow/": ("following", "feed_follow WHERE follower_id = %s"),
    "/users/reader1/mute/": ("mute", "feed_mute WHERE user_id = %s"),
    "/users/reader1/block/": ("block", "feed_mute WHERE user_id = %s"),
}


def measure(run):
    for member in run.new_members(TIMES):
        switch_on_and_off(run, member)
        count_and_report(run, member)
    for reader in run.readers(TIMES):
        reader.send("POST /api/v1/notifications/read/", says={"unread": 0})
        reader.press("POST /notifications/read/", {}, to="/notifications/")


def switch_on_and_off(run, member):
    post = run.site.viral
    for path, (field, rows) in BUTTONS.items():
        for method in ("POST", "DELETE"):
            member.send(f"{method} /api/v1{path}", says=CHANGED, id=post)
        for value, note in (("true", ""), ("false", " (undoing it)")):
            member.press(f"POST {path}{note}", {field: value}, to="/(posts|users)/.*", id=post)
            assert run.has(rows, member.account) == (value == "true"), path


def count_and_report(run, member):
    viral = run.site.viral
    # A view outlives its account, so these go to a post that is deleted with the run's accounts.
    [own] = run.site.new_posts(1, author=member.account)
    [viewer] = run.new_members(1)
    viewer.send("POST /api/v1/views/", {"posts": [own]}, says={"recorded": 1})
    events = {"events": [{"type": "like", "post": viral, "user": member.name}]}
    service = {"Authorization": f"Bearer {SERVICE_TOKEN}"}
    member.send("POST /api/v1/events/", events, headers=service)
    assert run.has("engagement_like WHERE user_id = %s", member.account)
    member.send("POST /api/v1/posts/{id}/report/", {"reason": "Spam"}, status=201, id=viral)
    viewer.submit("/posts/{id}/report/", {"reason": "Spam"}, to=f"/posts/{viral}/", id=viral)
