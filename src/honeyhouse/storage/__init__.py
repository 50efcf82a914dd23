"""Opening a target's storage: a local folder, WebHDFS, S3, or whatever else fsspec knows."""

from __future__ import annotations

import fsspec

from honeyhouse.errors import EngineError, ProjectError, install
from honeyhouse.storage.volume import Volume, first_line


def open_volume(url: str) -> Volume:
    """The storage that a URL or a path names. No server is contacted until it is first used."""
    scheme = url.partition("://")[0].lower() if "://" in url else ""
    if scheme in ("s3", "s3a"):
        from honeyhouse.storage.s3 import open_s3

        return open_s3(url)
    if scheme in ("webhdfs", "swebhdfs"):
        try:
            from honeyhouse.storage.webhdfs import open_webhdfs
        except ModuleNotFoundError as error:
            raise EngineError(f"WebHDFS needs the package {error.name}", remedy=install("hive")) from None
        return open_webhdfs(url)
    try:
        files, root = fsspec.core.url_to_fs(url)
    except (ValueError, ImportError, OSError) as error:
        raise ProjectError(
            f"a storage at {scheme}:// cannot be opened: {first_line(str(error))}",
            remedy="Use a local folder, webhdfs://namenode:9870/folder or s3://bucket/folder.",
        ) from error
    root = root.rstrip("/")
    return Volume(files, root, url.rstrip("/") if scheme else f"file://{root}")
