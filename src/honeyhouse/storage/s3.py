"""A bucket of Amazon S3, or of a server that speaks its protocol, through Arrow's client."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

from fsspec.implementations.arrow import ArrowFSWrapper
from pyarrow.fs import S3FileSystem

from honeyhouse.errors import EngineError, HoneyhouseError, ProjectError, TransientError
from honeyhouse.storage.urls import read_options
from honeyhouse.storage.volume import Volume, first_line
from honeyhouse.urls import split_with_login

CONNECT_SECONDS = 10
REPLY_SECONDS = 60
# The most that S3 copies in one request.
LARGEST_COPY = 5 << 30

# Arrow's errors have only a text, in which AWS's name for the failure follows "AWS Error".
_PASSING = re.compile(
    r"AWS Error (NETWORK_CONNECTION|REQUEST_TIMEOUT|SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|INTERNAL_FAILURE"
    r"|UNKNOWN \(HTTP status (429|5\d\d))"
)
_DENIED = re.compile(
    r"AWS Error (ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH)|ExpiredToken|HTTP status 403"
)
_UNTRUSTED = re.compile(r"curlCode: 60\b")


def open_s3(url: str) -> Volume:
    """Open `s3://[KEY:SECRET@]bucket/folder`. With no keys there, AWS's usual places are searched."""
    parts = split_with_login(url, "the storage's URL")
    options = read_options(parts.query, ("endpoint_url", "region"))
    bucket = parts.netloc.rpartition("@")[2]
    if not re.fullmatch(r"[\w.-]+", bucket) or bool(parts.username) != bool(parts.password):
        raise ProjectError(
            "the storage's URL is not valid",
            remedy="Write s3://bucket/folder, and name any other server than AWS with ?endpoint_url=.",
        )
    endpoint = (
        options.get("endpoint_url") or os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL")
    )
    client = S3FileSystem(
        access_key=unquote(parts.username) if parts.username else None,
        secret_key=unquote(parts.password) if parts.password else None,
        region=options.get("region"),
        endpoint_override=endpoint,
        connect_timeout=CONNECT_SECONDS,
        request_timeout=REPLY_SECONDS,
        # So a small file takes one request, and not the three of an upload in parts.
        allow_delayed_open=True,
    )
    root = re.sub("/+", "/", f"{bucket}{parts.path}").rstrip("/")
    # Apache Hadoop has no s3://, and every distribution has s3a://.
    return _Bucket(ArrowFSWrapper(client, skip_instance_cache=True), root, f"s3a://{root}")


class _Bucket(Volume):
    def copy_file(self, source: str, target: str) -> None:
        if self.files.size(source) > LARGEST_COPY:
            super().copy_file(source, target)
        else:
            # The bytes do not leave the server.
            self.files.fs.copy_file(source, target)

    def explain(self, error: Exception) -> HoneyhouseError:
        message = first_line(str(error))
        bucket = self.root.partition("/")[0]
        if _UNTRUSTED.search(message):
            return EngineError(
                "the certificate of the storage's S3 server is not trusted",
                remedy="Name the certificate of its authority in SSL_CERT_FILE.",
            )
        if "wrong version number" in message:
            return EngineError(
                "the storage's S3 server does not speak HTTPS", remedy="Begin endpoint_url= with http://."
            )
        if _PASSING.search(message):
            return TransientError(
                f"the storage cannot be reached: {message}",
                remedy="Check that S3 is up, and endpoint_url= in the storage's URL.",
            )
        if _DENIED.search(message):
            return EngineError(
                f'S3 denied access to the bucket "{bucket}": {message}',
                remedy="Check the keys, and that they may list the bucket, and read, write and delete in it.",
            )
        if re.search("NO_SUCH_BUCKET|Bucket .* (not found|does not exist)", message):
            return EngineError(
                f'S3 has no bucket "{bucket}"', remedy="Create it, or correct the storage's URL."
            )
        return super().explain(error)
