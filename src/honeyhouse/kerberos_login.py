"""Logging in with the ticket that `kinit` has fetched, to Hive or to HDFS."""

from __future__ import annotations

import re
from types import ModuleType

from honeyhouse.errors import EngineError, HoneyhouseError, TransientError


def library() -> ModuleType:
    """The package `kerberos`. It is in no extra, since it has no wheel, and few machines can build it."""
    try:
        import kerberos
    except ImportError:
        raise EngineError(
            "Kerberos needs the package kerberos",
            remedy="Run `pip install kerberos`, which needs a C compiler, and libkrb5-dev or krb5-devel.",
        ) from None
    found: ModuleType = kerberos
    return found


def negotiate_header(service: str, host: str) -> str:
    """The Authorization header of one HTTP request. A server takes a second use of it for an attack."""
    kerberos = library()
    try:
        _, context = kerberos.authGSSClientInit(f"{service}@{host}")
        kerberos.authGSSClientStep(context, "")
    except kerberos.KrbError as error:
        raise explain(error, service, host) from error
    return f"Negotiate {kerberos.authGSSClientResponse(context)}"


def explain(error: Exception, service: str, host: str) -> HoneyhouseError:
    """Kerberos's error, which is pairs of a text and a code, in plain words."""
    reason = " ".join(str(part[0] if isinstance(part, tuple) else part) for part in error.args)
    reason = reason.removeprefix("Unspecified GSS failure.  Minor code may provide more information ")
    if "Cannot contact any KDC" in reason:
        return TransientError(f"Kerberos failed: {reason}", remedy="Check that the KDC is up, and krb5.conf.")
    if re.search("No (Kerberos )?credentials|expired", reason):
        return EngineError(
            "there is no Kerberos ticket, or it has expired",
            remedy="Run `kinit`, or name a keytab in KRB5_CLIENT_KTNAME.",
        )
    if "not found in Kerberos database" in reason:
        return EngineError(
            f"Kerberos knows no service {service}/{host}",
            remedy="In the URL, name the host and the service as the server's principal does.",
        )
    return EngineError(f"Kerberos failed: {reason}", remedy="Check krb5.conf, and the ticket with `klist`.")
