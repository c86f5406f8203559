"""Clients that like, view, reply and read over HTTP, and write down what they are told."""

import itertools
import json
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from tests.faults.history import NO_ANSWER, Attempt, History, Refusal, Reply, Shown, Subject, Write

GIVE_UP_SECONDS = 60
RETRY_SECONDS = 0.1
# The account is suspended or deleted, or the post is gone.
REFUSALS = {401, 403, 404}
MIX = {"like": 30, "unlike": 10, "view": 20, "repeat": 10, "list": 15, "post": 15}
# Of the requests, while the crowd is replying.
REPLY_SHARE = 0.5
# The post to be answered is out of sight; the reply was made, and is out of sight already.
PARENT_GONE, REMOVED_SINCE = 400, 410


class Connection(HTTPConnection):
    """Sends a request in one piece, as a proxy does.

    A server that refuses a request before its body has arrived closes the connection, and the
    client would record that in place of the refusal.
    """

    def request(self, *arguments):
        if not self.sock:
            self.connect()
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, True)
        super().request(*arguments)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, False)


class Session:
    """A browser that has sent the sign-in or sign-up form."""

    def __init__(self, site, form, **fields):
        self.url, self.cookies = site.url, CookieJar()
        self.open = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies)).open
        self.open(self.url + form).close()
        self.post(form, **fields)

    def post(self, path, **fields):
        [token] = [cookie.value for cookie in self.cookies if cookie.name == "csrftoken"]
        body = urlencode(fields | {"csrfmiddlewaretoken": token}).encode()
        self.open(self.url + path, body).close()

    def is_signed_in(self):
        with self.open(f"{self.url}/following/") as page:
            return page.url == f"{self.url}/following/"


class Client:
    """Sends one request at a time, to each port in turn as a load balancer would."""

    def __init__(self, ports, tokens, history):
        self.connections = [
            Connection("127.0.0.1", port, timeout=GIVE_UP_SECONDS) for port in ports
        ]
        self.turns = itertools.cycle(self.connections)
        self.tokens = tokens
        self.history = history

    def close(self):
        for connection in self.connections:
            connection.close()

    def attempt(self, method, path, data=None, token=None, key=None):
        """The status, with 200 for any success, and then the answer's JSON."""
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Idempotency-Key"] = key
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection, sent = next(self.turns), time.monotonic()
        try:
            connection.request(method, f"/api/v1/{path}", data and json.dumps(data), headers)
            response = connection.getresponse()
            status, body = response.status, response.read()
            status = 200 if status < 300 else status
        except (OSError, HTTPException):
            connection.close()
            status = NO_ANSWER
        self.history.attempts.append(Attempt(status, time.monotonic() - sent))
        if status == 200:
            return status, json.loads(body or "{}")
        time.sleep(RETRY_SECONDS)
        return status, None

    def insist(self, *request, refusals=REFUSALS):
        """Try until the site acknowledges or refuses it, so that every outcome is known."""
        sent, retried = time.monotonic(), False
        while True:
            status, answer = self.attempt(*request)
            if status == 200 or status in refusals:
                return status, answer, sent, time.monotonic(), retried
            assert time.monotonic() < sent + GIVE_UP_SECONDS, f"{request[:3]} was never answered"
            retried = True

    def reply(self, reply):
        """The reply with its id, or None if it was refused or is out of sight already."""
        data = {"body": str(reply.number), "reply_to": reply.above[-1]}
        status, answer, sent, answered, retried = self.insist(
            *(
                "POST",
                "posts/",
                data,
                self.tokens[reply.account],
                f"{reply.above[0]}-{reply.number}",
            ),
            refusals={*REFUSALS, PARENT_GONE, REMOVED_SINCE},
        )
        if status in (200, REMOVED_SINCE):
            self.history.record(reply, True, sent, answered, retried=retried)
        elif status != PARENT_GONE:
            self.history.refusals.append(Refusal(reply.subjects[0], sent, answered))
        return answer and reply._replace(id=answer["id"])

    def delete(self, reply):
        request = "DELETE", f"posts/{reply.id}/", None, self.tokens[reply.account]
        status, _, sent, answered, retried = self.insist(*request)
        if status == 200 or (status == 404 and retried):
            self.history.record(reply, False, sent, answered, retried=retried)
        else:
            self.history.refusals.append(Refusal(reply.subjects[0], sent, answered))

    def write(self, subject, wanted=True, *, relay=None):
        """A like, unlike or view. None if it was refused."""
        kind, post, account, _ = subject
        token = self.tokens[account]
        if relay:
            token, usernames = relay
            action = "view" if kind == "views" else "like" if wanted else "unlike"
            event = {"type": action, "user": usernames[account], "post": post}
            request = ("POST", "events/", {"events": [event]})
        elif kind == "likes":
            request = ("POST" if wanted else "DELETE", f"posts/{post}/like/", None)
        else:
            request = ("POST", "views/", {"posts": [post]})
        _, answer, sent, answered, retried = self.insist(*request, token)
        if not answer or (relay and answer["rejected"]):
            self.history.refusals.append(Refusal(subject, sent, answered))
            return None
        if "like_count" in answer:
            self.history.shown.append(Shown(kind, post, answer["like_count"], sent, answered))
        changed = bool(answer["changed"] if "changed" in answer else answer["recorded"])
        write = Write(subject, wanted, changed, sent, answered, retried)
        self.history.writes.append(write)
        return write

    def read(self, path):
        """The cards at this path: none if the request failed."""
        sent = time.monotonic()
        _, answer = self.attempt("GET", path)
        answered = time.monotonic()
        cards = answer.get("results", [answer]) if answer else []
        for card in cards:
            live = card["counts"] == "live"
            self.history.shown += [
                Shown("likes", card["id"], card["like_count"], sent, answered, live),
                Shown("views", card["id"], card["view_count"], sent, answered, live),
                Shown("replies", card["id"], card["reply_count"], sent, answered, live),
            ]
        return cards


class Traffic:
    """A crowd that runs for the length of a `with` block, or until it has made `writes` writes.

    `posts` are the newest on the site. Each client has accounts of its own, and writes to the
    posts in `targets`, which may change while it is paused.
    """

    def __init__(self, ports, tokens, posts, *, clients, seed, rest=0, writes=float("inf")):
        self.ports, self.tokens, self.posts, self.targets = ports, tokens, posts, posts
        self.seed, self.rest, self.most_writes = seed, rest, writes
        self.history, self._relay = History(), None
        self.replying = self.own_replies_only = False
        self.replies, self._numbers = [], itertools.count(1)
        self.list_path = f"posts/?limit={len(posts)}"
        *self.accounts, self.spare_account = tokens
        self._busy = [threading.Lock() for _ in range(clients)]
        self._go, self._stop = threading.Event(), threading.Event()

    def __enter__(self):
        self._go.set()
        self._pool = ThreadPoolExecutor(len(self._busy))
        self._runs = [self._pool.submit(self._run, number) for number in range(len(self._busy))]
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        """Return once every write has been acknowledged."""
        self._stop.set()
        self._pool.shutdown()
        for run in self._runs:
            run.result()

    @property
    def running(self):
        return not all(run.done() for run in self._runs)

    def relay_through(self, service_token, usernames):
        """From now on, send half of the writes as events. `usernames` is by account id."""
        self._relay = service_token, usernames

    @contextmanager
    def paused(self):
        """Within the block, no request of the crowd's is in flight."""
        self._go.clear()
        try:
            with ExitStack() as held:
                for lock in self._busy:
                    held.enter_context(lock)
                yield
        finally:
            self._go.set()

    @contextmanager
    def client(self):
        """One more client whose requests go into the same history."""
        client = Client(self.ports, self.tokens, self.history)
        try:
            yield client
        finally:
            client.close()

    def _run(self, number):
        chance = random.Random(f"{self.seed} {number}")
        accounts = self.accounts[number :: len(self._busy)]
        done, retired, own = [], set(), []

        def talk(client):
            mine = [reply for reply in own[-20:] if reply.above[0] in self.targets]
            if mine and chance.random() < 0.3:
                if not (reply := chance.choice(mine)).is_moderated:
                    own.remove(reply)
                    client.delete(reply)
                return
            recent = mine if self.own_replies_only else self.replies[-20:]
            paths = [(*reply.above, reply.id) for reply in recent if reply.above[0] in self.targets]
            above = chance.choice(paths + [(post,) for post in self.targets] * 3)
            if reply := client.reply(Reply(next(self._numbers), chance.choice(accounts), above)):
                own.append(reply)
                self.replies.append(reply)

        def step(client):
            if self.replying and chance.random() < REPLY_SHARE:
                talk(client)
                return
            [action] = chance.choices(list(MIX), list(MIX.values()))
            post = chance.choice(self.targets)
            if action in ("list", "post"):
                client.read(self.list_path if action == "list" else f"posts/{post}/")
                return
            kind = "views" if action == "view" else "likes"
            subject, wanted = Subject(kind, post, chance.choice(accounts)), action != "unlike"
            if done and action in ("unlike", "repeat"):
                earlier = chance.choice(done[-20:])
                if action == "repeat":
                    subject, wanted = earlier.subject, earlier.wanted
                else:
                    subject = earlier.subject._replace(kind="likes")
            if subject.post not in self.targets or subject in retired:
                return
            relay = self._relay and chance.choice([self._relay, None])
            if write := client.write(subject, wanted, relay=relay):
                done.append(write)
                # An attempt that got no answer may still be applied, after any later write.
                if write.retried:
                    retired.add(subject)

        with self.client() as client:
            while not self._stop.wait(self.rest) and len(self.history.writes) < self.most_writes:
                self._go.wait()
                with self._busy[number]:
                    step(client)
