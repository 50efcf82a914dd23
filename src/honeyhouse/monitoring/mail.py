"""Sending one mail."""

from __future__ import annotations

import html
import re
import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formataddr, formatdate, getaddresses, make_msgid, parseaddr
from typing import NamedTuple
from urllib.parse import SplitResult, unquote

from honeyhouse.errors import HoneyhouseError, ProjectError, TransientError
from honeyhouse.settings import FILE, Notify, expand, split_url

TIMEOUT_SECONDS = 20
_SERVER = "smtp://USER:PASSWORD@HOST:587"
_ACCEPTED = (250, 251)


class Mail(NamedTuple):
    """A message, with or without a version in HTML."""

    subject: str
    text: str
    html: str = ""


class PartlySent(HoneyhouseError):
    """The server refused some recipients. The others have the mail, so it is not to be sent again."""


def mail_server(setting: str) -> SplitResult:
    """The parts of `notify.smtp`."""
    return split_url(setting, "notify.smtp", ("smtp", "smtps"), _SERVER)


def addresses(setting: str, file: str = FILE) -> list[str]:
    """One address, or several as a mail program lists them."""
    text = expand(setting)
    found = getaddresses([text.replace(";", ",").strip(", ")])
    if not found or not all(re.fullmatch(r"[!-?A-~]+@[!-?A-~]+", address) for _, address in found):
        key = "notify" if file == FILE else "send"
        raise ProjectError(f'{key}: "{setting}" is not an email address', file=file)
    return list(map(formataddr, found))


@dataclass(frozen=True)
class Mailer:
    """Mails some recipients through a server."""

    server: SplitResult
    sender: str
    to: Sequence[str]

    def send(self, mail: Mail) -> None:
        """Raises `PartlySent` if some recipients were refused. The mail tells the others so too."""
        with self._session() as client:
            refusal = self._address(client)
            code, answer = client.data(self._message(mail, refusal).as_bytes(policy=SMTP))
            if code not in _ACCEPTED:
                raise smtplib.SMTPDataError(code, answer)
        if refusal:
            raise PartlySent(refusal, remedy="The others have it.")

    def check(self) -> None:
        """Do all but send a mail."""
        with self._session() as client:
            if refusal := self._address(client):
                raise TransientError(refusal)

    def _address(self, client: smtplib.SMTP) -> str:
        """Name the sender and the recipients. Returns what to say of any that were refused."""
        code, answer = client.mail(self.sender)
        if code not in _ACCEPTED:
            raise smtplib.SMTPResponseException(code, answer)
        refused = []
        for recipient in self.to:
            code, answer = client.rcpt(recipient)
            if code not in _ACCEPTED:
                refused.append(f"{parseaddr(recipient)[1]} ({_reply(code, answer)})")
        if not refused:
            return ""
        refusal = f"{self.server.hostname} refused mail for {', '.join(refused)}"
        if len(refused) == len(self.to):
            raise TransientError(refusal)
        return refusal

    def _message(self, mail: Mail, refusal: str) -> EmailMessage:
        message = EmailMessage()
        message["From"] = self.sender
        message["To"] = ", ".join(self.to)
        message["Subject"] = " ".join(mail.subject.split())
        message["Date"] = formatdate(localtime=True)
        message["Message-ID"] = make_msgid(domain="honeyhouse")
        text = f"{mail.text}\n\n{refusal}." if refusal else mail.text
        # A server need not take bytes beyond ASCII.
        message.set_content(text, cte=None if text.isascii() else "quoted-printable")
        if page := mail.html:
            if refusal:
                page = page.replace("</body>", f"<p>{html.escape(refusal)}.</p></body>")
            message.add_alternative(page, subtype="html", cte="quoted-printable")
        return message

    @contextmanager
    def _session(self) -> Iterator[smtplib.SMTP]:
        failed = f"the message cannot be mailed through {self.server.hostname}"
        try:
            with closing(self._connect()) as client:
                if self.server.username:
                    client.login(unquote(self.server.username), unquote(self.server.password or ""))
                client.ehlo_or_helo_if_needed()
                yield client
                with suppress(OSError):
                    client.quit()
        except smtplib.SMTPResponseException as error:
            raise TransientError(f"{failed}: {_reply(error.smtp_code, error.smtp_error)}") from None
        except (OSError, UnicodeError) as error:
            raise TransientError(f"{failed}: {error}") from None

    def _connect(self) -> smtplib.SMTP:
        host = self.server.hostname or ""
        port = self.server.port or 0
        tls = ssl.create_default_context()
        # Port 465 never speaks first, and an Airflow connection of the type smtp has no other scheme.
        if self.server.scheme == "smtps" or port == smtplib.SMTP_SSL_PORT:
            return smtplib.SMTP_SSL(host, port, context=tls, timeout=TIMEOUT_SECONDS)
        if not self.server.username:
            # A relay's certificate is often of its own making. Unchecked TLS is no worse than none.
            tls.check_hostname = False
            tls.verify_mode = ssl.CERT_NONE
        client = smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)
        try:
            client.ehlo_or_helo_if_needed()
            if self.server.username or client.has_extn("starttls"):
                client.starttls(context=tls)
                client.ehlo()
        except OSError:
            client.close()
            if self.server.username:
                raise  # A password never goes in the clear.
            # The relay offers TLS that does not work, and may well take mail without.
            return smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)
        return client


def _reply(code: int, answer: bytes | str) -> str:
    text = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
    return " ".join([str(code), *text.split()])


def mailer(notify: Notify, recipients: Sequence[str], file: str) -> Mailer:
    """What mails the recipients that a file names. Making it checks the settings, and sends nothing."""
    if not notify.smtp:
        key = "notify.email" if file == FILE else "send"
        raise ProjectError(f"{key} needs a mail server", file=file, remedy=f"Set notify.smtp to {_SERVER}.")
    to = [address for each in recipients for address in addresses(each, file)]
    sender = addresses(notify.sender or next(iter(notify.email), to[0]))[0]
    return Mailer(mail_server(notify.smtp), sender, to)
