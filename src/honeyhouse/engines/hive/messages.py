"""What a server says of a failure, cut down to what a person needs."""

from __future__ import annotations

import re
import ssl

from honeyhouse.engines.hive.address import Address
from honeyhouse.engines.hive.transports import HttpRefusal
from honeyhouse.errors import EngineError, HoneyhouseError, TransientError

_LONGEST = 1000
_BAD_LOGIN = re.compile("Error validating the login|HTTP 40[13]|GSS|[Kk]erberos")
_CLASS_NAME = r"(?:[\w$]+\.)*[\w$]*(?:Exception|Error)(?::| \[Error \d+\]:| )\s*(?=\S)(?!null$)"
# Hive's words around a cause, which say nothing of it.
_WRAPPING = r"Error while \w+ statement: |FAILED: |Execution Error, return code -?\d+ from \S+\. (?=\S)"


def connection_failure(address: Address, error: Exception) -> HoneyhouseError:
    """Why no session could be opened, and what to do."""
    server = f"Hive at {address}"
    message = message_of(error)
    if "Unsupported mechanism" in message:
        remedy = "Add ?auth=KERBEROS to the engine's URL, and run `kinit`."
        if address.auth == "KERBEROS":
            remedy = "Take auth=KERBEROS out of the engine's URL."
        return EngineError(f"{server} does not take this kind of login", remedy=remedy)
    if _BAD_LOGIN.search(message):
        if address.auth == "KERBEROS":
            return EngineError(
                f"{server} refused the Kerberos ticket for {address.service}/{address.host}",
                remedy="Check kerberos_service_name= in the engine's URL. Over HTTP, it is often HTTP.",
            )
        return EngineError(
            f'{server} refused the login of "{address.user}"',
            remedy="Check the user, the password and auth= in the engine's URL.",
        )
    if isinstance(error, ssl.SSLCertVerificationError):
        return EngineError(
            f"the certificate of {server} is not trusted: {error.verify_message}",
            remedy="Name the certificate of its authority in SSL_CERT_FILE.",
        )
    if isinstance(error, HttpRefusal) and not error.may_pass:
        return EngineError(
            f"{server} answered {message}", remedy="Check that this is HiveServer2's HTTP port."
        )
    return TransientError(
        f"{server} cannot be reached: {root_cause(message)}",
        remedy="Check that HiveServer2 is up, and the engine's URL.",
    )


def message_of(error: Exception) -> str:
    """The text of one of PyHive's or Thrift's errors."""
    status = getattr(error.args[0], "status", None) if error.args else None
    return str(status.errorMessage if status else getattr(error, "inner", None) or error)


def root_cause(message: str) -> str:
    """The innermost cause in a server's message, less class names and the trace.

    >>> root_cause("Error while compiling statement: FAILED: SemanticException 1:7 Order by-s without"
    ...            " limit are disabled. Error encountered near token 'n'")
    "Order by-s without limit are disabled. Error encountered near token 'n'"
    >>> root_cause("Vertex failed\\nCaused by: java.lang.IndexOutOfBoundsException: No group 3\\n\\tat java")
    'No group 3'
    """
    causes = re.findall(r"^Caused by: (\S+: .*)", message, re.MULTILINE)
    line = (causes[-1] if causes else message).strip().partition("\n")[0]
    # A class's full name is never part of a sentence, so what stands before the last one is wrapping too.
    line = re.sub(r"^.*\b(?=(?:\w+\.){2,}[\w$]*(?:Exception|Error): )", "", line)
    line = re.sub(f"^(?:{_WRAPPING}|{_CLASS_NAME})+", "", line)
    return re.sub(r"^(?:[Ll]ine )?\d+:-?\d+ | SQLSTATE: .*|; Query ID: .*", "", line)[:_LONGEST]
