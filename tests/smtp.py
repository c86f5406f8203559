"""A real mail server on loopback."""

import asyncio
import email.policy
import ssl
import subprocess

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.stack import free_port

USER, PASSWORD = "postmaster", "open sesame"


class MailServer:
    """`scheme` is that of TALLYFEED_EMAIL_URL. Set `reply` to refuse recipients, or `hangs`."""

    def __init__(self, folder, scheme):
        self.messages, self.reply, self.hangs = [], None, False
        self.certificate = folder / "mail.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        command += " -keyout mail.key -out mail.pem -subj /CN=mail"
        command += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(self.certificate, folder / "mail.key")
        secure = {
            "smtp": {},
            "smtp+tls": {"tls_context": tls, "require_starttls": True},
            "smtp+ssl": {"ssl_context": tls, "auth_require_tls": False},
        }[scheme]
        self.needs_password, self.port = bool(secure), free_port()
        self.url = f"{scheme}://{f'{USER}:open%20sesame@' if secure else ''}127.0.0.1:{self.port}"
        options = {"server_hostname": "mail", "authenticator": self._authenticate, **secure}
        self._controller = Controller(self, "127.0.0.1", self.port, ready_timeout=30, **options)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *exception):
        self._controller.stop()

    def _authenticate(self, server, session, envelope, mechanism, given):
        known = (given.login.decode(), given.password.decode()) == (USER, PASSWORD)
        return AuthResult(success=known, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        while self.hangs:
            await asyncio.sleep(0.05)
        if self.needs_password and not session.authenticated:
            return "530 Authentication required"
        if self.reply:
            return self.reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"
