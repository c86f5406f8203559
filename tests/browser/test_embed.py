"""/embed.js on a static site at another origin, under the guide's policy and with its examples."""

import io
import re
import shlex
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
import pytest
from django.conf import settings
from django.core.management import call_command
from playwright.sync_api import expect

from engagement import counts
from engagement.models import Like, View
from feed.demo import blog as demo_blog
from feed.http import ratelimits
from feed.models import Post, Source, User
from feed.sources import sources
from tests import factories
from tests.browser.steps import Held, set_hidden
from tests.browser.test_every_page import MARKUP, serious_violations
from tests.browser.test_likes import cut_after_sending
from tests.browser.test_views import stay
from tests.stack import wait_for

GUIDE = Path(settings.BASE_DIR, "docs/embedding.md").read_text()
LIKES, VIEWS, COUNTS = (re.compile(f"/{route}/\\?") for route in ("like", "views", "counts"))


def examples(language):
    return re.findall(rf"^```{language}\n(.*?)\n```$", GUIDE, re.MULTILINE | re.DOTALL)


FIRST_PAGE, ARTICLE, SIGNED_PAGE = examples("html")
SCRIPT = FIRST_PAGE.splitlines()[0]


class StaticSite:
    def __init__(self, folder, tallyfeed):
        self.folder, self.tallyfeed = folder, tallyfeed
        policy = self.localise(examples("text")[0]).partition(": ")[2]

        class Handler(SimpleHTTPRequestHandler):
            def end_headers(self):
                trusted_types = "require-trusted-types-for 'script'"
                self.send_header("Content-Security-Policy", f"{policy}; {trusted_types}")
                super().end_headers()

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        (folder / "theme.css").write_text(".tall { height: 300vh }")

    def localise(self, text):
        return text.replace("http://127.0.0.1:8000", self.tallyfeed)

    def page(self, body, name="index.html"):
        head = '<meta charset=utf-8><title>Blog</title><link rel=stylesheet href="/theme.css">'
        html = f'<!DOCTYPE html><html lang="en">{head}<main>{self.localise(body)}</main>'
        (self.folder / name).write_text(html)
        return f"{self.origin}/{name.removesuffix('index.html')}"


@pytest.fixture
def blog(tmp_path, live_server, quiet_server):
    site = StaticSite(tmp_path, live_server.url)
    threading.Thread(target=site.server.serve_forever, args=[0.01]).start()
    [command] = examples("console")
    arguments = shlex.split(command.replace("http://localhost:4000", site.origin))
    call_command(*arguments[2:], stdout=io.StringIO())
    yield site
    site.server.shutdown()
    site.server.server_close()


def token(reader=7, source="blog"):
    names = {}
    exec(examples("python")[0], names)
    return names["reader_token"](reader, sources.find(source).secret)


def element(item):
    return f'<tally-counts source="blog" item="{item}"></tally-counts>'


def heart(page, place=0):
    return page.get_by_role("button", name="Like").nth(place)


def expect_likes(page, count, liked, place=0):
    name = f"Like, {count} like{'s' * (count != 1)}"
    expect(heart(page, place)).to_have_accessible_name(name)
    expect(heart(page, place)).to_have_text(str(count))
    expect(heart(page, place)).to_have_attribute("aria-pressed", str(liked).lower())


def opened(visit, url, **options):
    """The page, once it has reported its view, and the answer to that."""
    page = visit(**options)
    with page.expect_response(VIEWS) as report:
        page.goto(url)
    return page, report.value


def paused(visit, url):
    """The page, with a clock that stands still, once it has asked for its counts."""
    page = visit()
    page.clock.install(time=0)
    page.clock.pause_at(3_600)
    page.goto(url)
    page.wait_for_selector("tally-counts:defined")
    with page.expect_response(COUNTS) as first:
        stay(page, 100)
    return page, first.value


@pytest.mark.parametrize("is_guest", [True, False])
def test_a_reader_sees_counts_adds_a_view_likes_and_unlikes(visit, blog, is_guest):
    item = factories.item("/" if is_guest else "rye", "blog")
    factories.likes(item, 2)
    html = FIRST_PAGE if is_guest else SIGNED_PAGE.replace("TOKEN", token())
    page, report = opened(visit, blog.page(html))
    assert report.json() == {"recorded": 1}
    assert View.objects.get().signed_in is not is_guest
    expect_likes(page, 2, liked=False)
    assert page.evaluate("localStorage.length") == 0

    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.get_by_role("status")).to_have_text("Liked. 3 likes.")
    liker = Like.objects.latest("pk").user
    assert (liker.signed_up, liker.external_id == "7") == (is_guest, not is_guest)

    counts.refresh()
    with page.expect_response(VIEWS) as again:
        page.reload()
    assert again.value.json() == {"recorded": 0}
    expect_likes(page, 3, liked=True)
    expect(page.get_by_role("img", name="1 view")).to_have_text("1")
    assert not serious_violations(page)
    heart(page).click()
    expect(page.get_by_role("status")).to_have_text("Like removed. 2 likes.")
    assert Like.objects.count() == 2
    assert not page.context.cookies()


def test_a_page_at_an_unlisted_origin_changes_and_learns_nothing(visit, blog):
    Like.objects.create(post=factories.item("rye", "blog"), user=factories.reader("7", "blog"))
    Source.objects.update(origins=["https://elsewhere.example"])
    page = visit()
    with page.expect_event("requestfailed", lambda request: VIEWS.search(request.url)):
        page.goto(blog.page(SIGNED_PAGE.replace("TOKEN", token())))
    heart(page).click()
    expect(page.get_by_role("alert")).to_contain_text("may not be saved")
    expect(heart(page)).to_have_text("-")
    expect(heart(page)).to_have_attribute("aria-pressed", "false")
    assert (Like.objects.count(), View.objects.count()) == (1, 0)


@pytest.mark.parametrize("fault", ["forged", "expired", "another source's key"])
def test_a_bad_token_changes_and_learns_nothing_until_it_is_replaced(visit, blog, fault):
    Like.objects.create(post=factories.item("rye", "blog"), user=factories.reader("7", "blog"))
    key = factories.key("shop")["Authorization"].split()[1]
    bad = {
        "forged": token(source="shop"),
        "expired": jwt.encode({"sub": "7", "exp": 1}, sources.find("blog").secret),
    }.get(fault, key)
    page = visit()
    page.add_init_script(
        """window.heard = [];
        for (const type of ["tally-expired", "tally-signin"])
            document.addEventListener(type, () => heard.push(type));"""
    )
    with page.expect_response(VIEWS):
        page.goto(blog.page(SIGNED_PAGE.replace("TOKEN", bad)))
    expect_likes(page, 1, liked=False)
    heart(page).click()
    expect(page.get_by_role("alert")).to_contain_text("sign-in has expired")
    expect_likes(page, 1, liked=False)
    assert page.evaluate("heard") == ["tally-expired", "tally-signin"]
    assert (Like.objects.count(), View.objects.count()) == (1, 0)

    with page.expect_response(VIEWS) as report:
        page.locator("tally-counts").evaluate("(e, t) => e.setAttribute('reader', t)", token())
    expect_likes(page, 1, liked=True)
    assert report.value.json() == {"recorded": 1}


def test_a_lost_answer_and_a_second_tab_are_one_guest_with_one_like(visit, blog):
    first = visit(blog.page(FIRST_PAGE))
    second = first.context.new_page()
    second.goto(first.url)
    expect_likes(second, 0, liked=False)
    set_hidden(second, True)
    first.route(LIKES, cut_after_sending, times=1)
    for page in (first, second):
        heart(page).click()
        expect(page.get_by_role("status")).to_have_text("Liked. 1 like.")
        wait_for(lambda: second.evaluate("localStorage.length"), what="the other tab's storage")
    assert Like.objects.get().user == User.objects.get(signed_up=True)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("members only", "Sign in to like"), ("capped", "your network"), ("no storage", "store data")],
)
def test_a_guest_who_may_not_like_is_told_why(visit, blog, monkeypatch, fault, message):
    page = visit()
    if fault == "members only":
        Source.objects.update(guest_likes=False)
    elif fault == "capped":
        monkeypatch.setitem(ratelimits.RULES, "guests", ratelimits.Rule(0, 0, 60))
    else:
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1 }})")
    page.goto(blog.page(FIRST_PAGE))
    expect_likes(page, 0, liked=False)
    heart(page).click()
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect_likes(page, 0, liked=False)
    assert not User.objects.filter(signed_up=True)


def test_all_elements_share_a_request_and_only_those_on_screen_are_views(visit, blog):
    names = ["a,b &c", "日本語 😀", "a,b &c", "below"]
    factories.likes(factories.item(names[1], "blog"), 2)
    *above, below = map(element, names)
    html = f"{SCRIPT * 2}{''.join(above)}{element('x' * 201)}<p class=tall></p>{below}"
    page, first = paused(visit, blog.page(html))
    assert [each["item"] for each in first.json()["results"]] == list(dict.fromkeys(names))
    expect_likes(page, 2, liked=False, place=1)
    expect(page.get_by_role("button")).to_have_count(len(names))
    with page.expect_response(VIEWS):
        stay(page, 1_600)
    assert set(View.objects.values_list("post__external_id", flat=True)) == set(names[:2])

    held = Held(page, LIKES)
    heart(page).dispatch_event("click")
    expect_likes(page, 1, liked=True, place=2)
    held.answer_all()


def test_more_elements_than_one_request_holds_are_all_filled_in(visit, blog):
    names = [*range(120), *(f"{number}{'語' * 190}" for number in range(8))]
    page = visit(blog.page(SCRIPT + "".join(map(element, names))))
    expect(page.get_by_role("button", name="Like, 0 likes")).to_have_count(len(names))


def test_elements_that_come_change_and_go_later_are_followed(visit, blog):
    for name, likes in (("/", 1), ("/café/", 2), ("a", 3), ("b", 4)):
        factories.likes(factories.item(name, "blog"), likes)
    page = visit(blog.page(FIRST_PAGE.replace(" async", ' type="module"')))
    expect_likes(page, 1, liked=False)
    page.evaluate("history.pushState(null, '', '/café/?from=home')")
    expect_likes(page, 2, liked=False)
    page.evaluate(
        """() => {
            window.late = document.body.appendChild(document.createElement("tally-counts"));
            late.setAttribute("source", "blog");
            late.setAttribute("item", "a");
        }"""
    )
    expect_likes(page, 3, liked=False, place=1)
    page.evaluate("late.setAttribute('item', 'b')")
    expect_likes(page, 4, liked=False, place=1)
    heart(page, 1).click()
    expect(page.get_by_role("status").last).to_have_text("Liked. 5 likes.")
    with page.expect_request(lambda request: COUNTS.search(request.url) and "caf" in request.url):
        page.evaluate("late.remove()")
        set_hidden(page, False)
    page.evaluate("document.body.append(late)")
    expect_likes(page, 5, liked=True, place=1)


def test_the_guides_article_is_seen_from_its_top_and_can_be_themed(visit, blog):
    (blog.folder / "theme.css").write_text(examples("css")[0] + "h1 { margin-bottom: 300vh }")
    page, report = opened(visit, blog.page(ARTICLE))
    assert report.url.endswith("?item=rye")
    expect(heart(page)).not_to_be_in_viewport()
    heart(page).click()
    expect(heart(page).locator("svg")).to_have_css("fill", "rgb(102, 51, 153)")
    expect(heart(page)).to_have_css("border-radius", "4px")
    expect(page.get_by_role("img", name="views")).to_have_count(0)
    assert [post.external_id for post in Post.objects.all()] == ["rye"]


def test_signing_in_on_a_page_does_not_count_its_view_again(visit, blog):
    page, _ = opened(visit, blog.page(SCRIPT + element("a") + element("b")))
    with page.expect_response(VIEWS) as report:
        page.evaluate(
            """(token) => {
                const [a, b] = document.querySelectorAll("tally-counts");
                b.setAttribute("item", "c");
                for (const each of [a, b]) each.setAttribute("reader", token);
            }""",
            token(),
        )
    assert report.value.url.endswith("?item=c")


def test_the_demos_blog_counts(visit):
    page = visit()
    assert page.goto("/demo/blog/").status == 404
    demo_blog.create()
    page.goto("/demo/blog/")
    heart(page).click()
    expect(page.get_by_role("status").first).to_have_text("Liked. 1 like.")
    assert not serious_violations(page)


def test_the_admins_pages_are_accessible_and_fit_a_phone(visit):
    name = "w" * 100
    factories.source(name, origins=[f"https://{'w' * 60}.example"])
    factories.item(MARKUP + "w" * 100, name, title=MARKUP)
    owner = factories.user(is_staff=True, is_superuser=True)
    page = visit("/admin/feed/source/", user=owner, viewport={"width": 375, "height": 700})

    def press(role, label):
        with page.expect_navigation():
            page.get_by_role(role, name=label, exact=True).click()
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), label
        assert not serious_violations(page), label

    press("link", name)
    page.get_by_label("What a new key is for").fill(MARKUP)
    press("button", "Make a key")
    expect(page.get_by_text(re.compile(r"^tfs_[\w-]{43}$"))).to_be_visible()
    press("link", "Items")
    page.locator("[name=_selected_action]").check()
    page.locator("[name=action]").select_option("delete")
    press("button", "Go")
    press("button", "Delete")
    expect(page.get_by_text("There are no items.")).to_be_visible()
