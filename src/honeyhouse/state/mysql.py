"""Connecting to MySQL and MariaDB: the URL's options, TLS, and which errors may pass."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from honeyhouse.errors import ProjectError, suggest

NAME = "MySQL"
PORT = 3306
# Cannot connect, connection lost or killed, too many connections, shutdown, lock wait, deadlock.
_TRANSIENT = {0, 1040, 1053, 1205, 1213, 1927, 2002, 2003, 2006, 2013, 4031}
_ROW_TOO_LARGE = 1118
_TLS_FAILED = 2026
_SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
# But for `ssl_mode`, these are SQLAlchemy's and PyMySQL's own.
_OPTIONS = """
    autocommit binary_prefix bind_address charset client_flag collation connect_timeout database db host
    init_command local_infile max_allowed_packet passwd password port program_name read_default_file
    read_default_group read_timeout sql_mode ssl_ca ssl_capath ssl_cert ssl_check_hostname ssl_cipher
    ssl_disabled ssl_key ssl_key_password ssl_mode ssl_verify_cert ssl_verify_identity unix_socket
    use_unicode user write_timeout
""".split()  # noqa: SIM905


def open_engine(url: sa.URL, login_seconds: int, **pool: Any) -> sa.Engine:
    """An engine for a URL. As in the `mysql` program, `ssl-mode` and `ssl_mode` are one option."""
    options = {name.lower().replace("-", "_"): given[-1] for name, given in url.normalized_query.items()}
    if unknown := options.keys() - set(_OPTIONS):
        name = min(unknown)
        remedy = "For TLS, write ?ssl-mode=REQUIRED." if "ssl" in name else suggest(name, _OPTIONS)
        raise ProjectError(f'a MySQL URL has no option "{name}"', remedy=remedy)
    arguments: dict[str, Any] = {
        "charset": "utf8mb4",
        # Unless it is strict, the server stores what does not fit as something else.
        "sql_mode": "STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION",
        "connect_timeout": login_seconds,
        "read_timeout": login_seconds,
        "write_timeout": login_seconds,
    }
    # PyMySQL sends a password in Latin-1, and fails on any other character.
    if url.password and max(url.password) > "\xff":
        arguments["password"] = url.password.encode()
    if "ssl_mode" in options:
        tls = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
        arguments |= _tls_arguments(tls)
    url = url.set(drivername="mysql+pymysql", query=options)
    try:
        engine = sa.create_engine(url, connect_args=arguments, **pool)
    except ValueError as error:
        raise ProjectError(f"an option of a MySQL URL has a wrong value: {error}") from None
    if "ssl" in arguments:
        sa.event.listen(engine, "do_connect", _connect_only_with_tls)
    return engine


def _connect_only_with_tls(_dialect: Any, _record: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    """Before its 1.2, PyMySQL would log in without TLS if the server had none."""
    import pymysql
    from pymysql.constants import CLIENT

    class Connection(pymysql.Connection):  # type: ignore[misc]
        def _request_authentication(self) -> None:
            if not self.server_capabilities & CLIENT.SSL:
                raise pymysql.OperationalError(_TLS_FAILED, "SSL is required but the server has none")
            super()._request_authentication()

    return Connection(*args, **keywords)


def _tls_arguments(options: dict[str, str]) -> dict[str, Any]:
    import ssl

    mode = options["ssl_mode"].upper().replace("-", "_")
    if mode not in _SSL_MODES:
        raise ProjectError(f'there is no ssl-mode "{mode}"', remedy=suggest(mode, _SSL_MODES))
    if mode == "DISABLED":
        return {"ssl_disabled": True}
    if mode == "PREFERRED" and len(options) == 1:
        return {}
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca"), capath=options.get("ssl_capath"))
        if "ssl_cert" in options:
            context.load_cert_chain(
                options["ssl_cert"], options.get("ssl_key"), options.get("ssl_key_password", "")
            )
        if "ssl_cipher" in options:
            context.set_ciphers(options["ssl_cipher"])
    except OSError as error:
        raise ProjectError(f"MySQL's ssl-ca, ssl-cert or ssl-key cannot be read: {error}") from None
    # The certificates that MySQL makes for itself do not pass the strict checks of Python 3.13.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = mode == "VERIFY_IDENTITY"
    if not mode.startswith("VERIFY"):
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}


def set_timeout(connection: Any, seconds: int) -> None:
    """PyMySQL takes its limits when it connects, and has no public way to change them."""
    connection._read_timeout = seconds
    connection._write_timeout = seconds


def describe(error: BaseException) -> str:
    """What the server, or the driver, said."""
    if error.args[:1] == (_ROW_TOO_LARGE,):
        # The server's own advice is to make the columns TEXT, which they are.
        return "a row is too wide. It has room for about 8,000 bytes, and a text takes up to 41 of them"
    return str(error.args[-1]) if error.args else ""


def is_transient(error: BaseException) -> bool:
    """Whether another try may succeed."""
    return bool(error.args) and error.args[0] in _TRANSIENT
