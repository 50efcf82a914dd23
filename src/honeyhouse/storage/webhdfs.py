"""HDFS over HTTP: fsspec's client, with several NameNodes, Kerberos, time limits and plain errors."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from fsspec.implementations.webhdfs import WebHDFS

from honeyhouse import kerberos_login
from honeyhouse.errors import EngineError, ProjectError, TransientError
from honeyhouse.storage.urls import is_on, read_options
from honeyhouse.storage.volume import Volume, first_line
from honeyhouse.urls import split_with_login

CONNECT_SECONDS = 10
REPLY_SECONDS = 60

# What HDFS's own client would try again. A DataNode passes these on in the message of another exception.
HDFS_NOT_READY = re.compile(
    "StandbyException|SafeModeException|RetriableException|ObserverRetryOnActiveException|ConnectException"
    "|is not supported in state standby|Name node is in safe mode|Namenode is in startup mode"
)
_LOST = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_GATEWAY_FAILURES = (502, 503, 504)
# By operation, the key that its JSON answer has.
_ANSWERS = {
    "GETFILESTATUS": b'"FileStatus"',
    "LISTSTATUS": b'"FileStatuses"',
    "MKDIRS": b'"boolean"',
    "RENAME": b'"boolean"',
    "DELETE": b'"boolean"',
}
_WRONG_PORT = "Name the NameNode's web port in the storage's URL: as a rule 9870, and not 8020 or 9000."


def open_webhdfs(url: str) -> Volume:
    """Open `webhdfs://[USER[:PASSWORD]@]HOST:PORT[,HOST:PORT]/folder`, or `swebhdfs://` for HTTPS."""
    parts = split_with_login(url, "the storage's URL")
    options = read_options(parts.query, ("kerberos", "use_https"))
    is_https = parts.scheme == "swebhdfs" or is_on(options, "use_https")
    is_kerberos = is_on(options, "kerberos")
    name_nodes = _name_nodes(parts.netloc.rpartition("@")[2], is_https)
    host, _, port = name_nodes[0].rpartition(":")
    given: dict[str, Any] = {}
    if is_https:
        given["use_https"] = True
    # With Kerberos, the ticket says who the user is.
    if parts.username and not is_kerberos:
        given["user"] = unquote(parts.username)
        if parts.password:
            given["password"] = unquote(parts.password)
    files = WebHDFS(host, int(port), skip_instance_cache=True, **given)
    files.session = _Session(files.session, name_nodes, is_kerberos)
    return Volume(files, parts.path.rstrip("/"), None)


def _name_nodes(hosts: str, is_https: bool) -> list[str]:
    """Each as HOST:PORT. One with no port has that of the next, as in `first,second:9870`."""
    # 50070 is fsspec's default, and Hadoop 2's.
    port = "9871" if is_https else "50070"
    name_nodes: list[str] = []
    for host in reversed(hosts.split(",")):
        found = re.fullmatch(r"([\w.-]+|\[[\w:]+\])(?::(\d{1,5}))?", host.strip().lower())
        if not found:
            raise ProjectError(
                "the storage's URL is not valid",
                remedy="Write webhdfs://user@namenode:9870/folder, with a comma between NameNodes.",
            )
        port = found[2] or port
        name_nodes.insert(0, f"{found[1]}:{port}")
    return name_nodes


class _Session(requests.Session):
    """Takes the place of fsspec's session, `plain`, which knows only the first of the NameNodes."""

    def __init__(self, plain: requests.Session, name_nodes: Sequence[str], is_kerberos: bool) -> None:
        super().__init__()
        self.auth = plain.auth
        self.cert = plain.cert
        self.verify = plain.verify
        self._name_nodes = name_nodes
        self._active = name_nodes[0]
        self._is_kerberos = is_kerberos

    def request(self, method: str, url: str, **details: Any) -> requests.Response:  # type: ignore[override]
        """Send a request to a DataNode, or to whichever NameNode is active."""
        parts = urlsplit(url)
        # A gateway takes a file's content at the NameNode's address, and that must not be sent twice.
        if parts.netloc != self._name_nodes[0] or details.get("data"):
            return self._ask(method, url, details)
        failures = []
        for name_node in sorted(self._name_nodes, key=lambda each: each != self._active):
            try:
                response = self._ask(method, parts._replace(netloc=name_node).geturl(), details)
            except TransientError as error:
                failures.append(error.cause.removesuffix("."))
            else:
                self._active = name_node
                return response
        raise TransientError(
            "; ".join(failures),
            remedy="Check that HDFS is up, and that the storage's URL names each of its NameNodes.",
        )

    def _ask(self, method: str, url: str, details: dict[str, Any]) -> requests.Response:
        parts = urlsplit(url)
        server = f"the storage at {parts.netloc}"
        details = details | {"timeout": (CONNECT_SECONDS, REPLY_SECONDS)}
        # A DataNode needs no ticket, since the NameNode puts a token in the URL that leads to it.
        if self._is_kerberos and parts.netloc in self._name_nodes:
            login = {"Authorization": kerberos_login.negotiate_header("HTTP", str(parts.hostname))}
            details["headers"] = details.get("headers", {}) | login
        try:
            response = super().request(method, url, **details)
        except _LOST as error:
            raise _unreachable(server, error) from error
        if not response.ok:
            raise _refusal(server, response)
        if _is_web_page(response):
            raise EngineError(f"{server} answered with a web page, and not as WebHDFS", remedy=_WRONG_PORT)
        key = _ANSWERS.get((details.get("params") or {}).get("op", ""))
        if key and response.status_code == 200 and key not in response.content:
            raise EngineError(f"{server} answered, but not as WebHDFS", remedy=_WRONG_PORT)
        return response


def _is_web_page(response: requests.Response) -> bool:
    """Such as another program's, or a gateway's form for signing in."""
    is_html = response.headers.get("Content-Type", "").startswith("text/html")
    return response.status_code == 200 and is_html and response.content.lstrip().startswith(b"<")


def _unreachable(server: str, error: Exception) -> Exception:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return EngineError(
            f"the certificate of {server} is not trusted, or is for another host",
            remedy="Name the certificate of its authority in REQUESTS_CA_BUNDLE.",
        )
    if re.search("WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE", str(error)):
        return EngineError(f"{server} does not speak HTTPS", remedy="Check the port, or use webhdfs://.")
    if isinstance(error, requests.ReadTimeout):
        return TransientError(f"{server} did not answer in {REPLY_SECONDS} seconds")
    return TransientError(f"{server} cannot be reached")


def _refusal(server: str, response: requests.Response) -> Exception:
    """The error for a reply. fsspec would lose its kind, and take a DataNode's for a file's content."""
    try:
        remote = response.json()["RemoteException"]
        kind = remote["exception"]
        message = first_line(remote["message"] or kind)
    except (ValueError, KeyError, TypeError):
        kind = ""
        message = f"HTTP {response.status_code} {response.reason}"
    if kind == "FileNotFoundException":
        return FileNotFoundError(message)
    if HDFS_NOT_READY.search(f"{kind} {message}") or response.status_code in _GATEWAY_FAILURES:
        return TransientError(f"{server} is not ready: {message}")
    if response.status_code == 401 or (response.status_code == 403 and not kind):
        if "negotiate" in response.headers.get("WWW-Authenticate", "").lower():
            remedy = "It wants Kerberos: run `kinit`, and have ?kerberos=true in the storage's URL."
        else:
            remedy = "Check the user and the password in the storage's URL, or the Kerberos ticket."
        return EngineError(f"{server} refused the login", remedy=remedy)
    if kind == "AccessControlException":
        return EngineError(
            f"{server} denied access: {message}", remedy="Let that user read and write the storage's folder."
        )
    if response.status_code == 404 and not kind:
        return EngineError(f"{server} has no WebHDFS: {message}", remedy=_WRONG_PORT)
    return EngineError(f"{server} failed: {message}")
