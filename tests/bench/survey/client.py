"""A browser and API client whose every request is timed, and fails unless it did its job."""

import html
import json
import re
import secrets
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from tests.bench.site import CSRF, device, session_key, token

HIDDEN = re.compile(r'<input type="hidden" name="(form_key|based_on|through)" value="([^"]*)"')
BOUNDARY = "a-boundary-that-no-photograph-holds"


class Client:
    """Without `account`, a guest. Each has a random address, so that rate limits are not shared."""

    def __init__(self, run, account=None, name=None):
        self.run, self.account, self.name = run, account, name
        self.device = device(secrets.randbelow(2**16))
        self.cookies = SimpleCookie({"csrftoken": CSRF})
        if account:
            self.cookies["sessionid"] = session_key(account)

    def send(
        self, route, data=None, *, status=200, has="", says=None, files=None, headers=None, **names
    ):
        """`route` is such as "POST /posts/{id}/like/ (a note)", and `names` fill its braces.

        The answer must have this status, the text that `has` gives, and the JSON fields of `says`.
        """
        method, path = route.format(**names).split()[:2]
        is_api = path.startswith("/api/")
        body, kind = encode(data, files, as_json=is_api)
        sent = self.device | self._credentials(is_api) | kind | (headers or {})
        label = re.sub(r"{(\w+)}", lambda name: name[1].upper(), route)
        response = self.run.exchange(label, method, path, body, sent)
        for cookie in response.headers.get_all("Set-Cookie", ()):
            self.cookies.load(cookie)
        failure = (label, response.status, response.body[:5000])
        assert response.status == status, failure
        assert has.encode() in response.body, failure
        assert not says or says.items() <= response.json().items(), failure
        return response

    def press(self, route, data=None, *, to, **options):
        """Send a request that must redirect to an address that matches `to`. Returns the match."""
        options.setdefault("status", 302)
        location = self.send(route, data, **options).headers["Location"]
        # The page that follows would show the message and drop the cookie.
        self.cookies.pop("messages", None)
        match = re.fullmatch(to, location)
        assert match, (route, location)
        return match

    def open_form(self, path, **names):
        """The hidden fields, which make the server check for repeats and for conflicting edits."""
        page = self.send(f"GET {path.split()[0]}", has="<form", **names).body.decode()
        return {name: html.unescape(value) for name, value in HIDDEN.findall(page)}

    def submit(self, path, data, *, to, files=None, **names):
        """Open a page and send its form. A form with errors does not redirect, and so fails."""
        data = self.open_form(path, **names) | data
        return self.press(f"POST {path}", data, to=to, files=files, **names)

    def _credentials(self, is_api):
        if is_api:
            return {"Authorization": f"Bearer {token(self.account)}"} if self.account else {}
        jar = "; ".join(f"{name}={one.value}" for name, one in self.cookies.items() if one.value)
        return {"Cookie": jar, "X-CSRFToken": self.cookies["csrftoken"].value}


def encode(data, files, *, as_json):
    """A body, and the header that names its type."""
    if files:
        fields = {f'name="{name}"': str(value).encode() for name, value in (data or {}).items()}
        fields |= {f'name="{name}"; filename="photo.jpg"': file for name, file in files.items()}
        body = b"".join(
            f"--{BOUNDARY}\r\nContent-Disposition: form-data; {field}\r\n\r\n".encode()
            + value
            + b"\r\n"
            for field, value in fields.items()
        )
        kind = f"multipart/form-data; boundary={BOUNDARY}"
        return body + f"--{BOUNDARY}--\r\n".encode(), {"Content-Type": kind}
    if data is None:
        return None, {}
    if as_json:
        return json.dumps(data), {"Content-Type": "application/json"}
    return urlencode(data), {"Content-Type": "application/x-www-form-urlencoded"}
