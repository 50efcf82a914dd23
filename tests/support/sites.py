"""Web sites on loopback, and a source that pulls them."""

import hashlib
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

ENGLISH = (
    "The bees of {title} build their comb in spring, when the first flowers open along the river.",
    "A keeper takes only what the colony can spare, and leaves the rest to see it through the winter.",
    "Wax melts at a low heat, so the frames are warmed slowly and strained through a clean cloth.",
)
CHINESE = (
    "春天到了，河边的花开了，{title}的蜜蜂开始修筑蜂巢，每天从早到晚在田野和山坡之间往返采蜜。",
    "养蜂人只取走蜂群多余的部分，把其余的蜂蜜留给它们过冬，朱镕基当年也参观过这里的蜂场。",
    "蜂蜡的熔点很低，所以要慢慢加热巢框，再用干净的布过滤，这样得到的蜡颜色金黄，气味清香。",
)


def article(
    title, paragraphs=ENGLISH, head='<meta property="article:published_time" content="2024-03-01T09:00:00Z">'
):
    """A page with a menu, a sidebar and a footer around its text."""
    text = "".join(f"<p>{each.format(title=title)}</p>" for each in paragraphs)
    menu = "".join(f'<li><a href="/{at}">MENU 首页 {at}</a></li>' for at in range(6))
    return (
        f"<!doctype html><html><head>{head}<title>{title} | The Hive</title></head><body>"
        f"<nav><ul>{menu}</ul></nav><article><h1>{title}</h1>{text}</article>"
        f'<div class="sidebar"><ul>{menu}</ul></div><footer>MENU &copy; 2019 The Hive</footer></body></html>'
    )


def sitemap(*urls, root="urlset", **lastmods):
    """`lastmods` are by the last part of a URL."""
    entry = "url" if root == "urlset" else "sitemap"
    entries = "".join(
        f"<{entry}><loc>\n{url}\n</loc><lastmod>{lastmods.get(url.rpartition('/')[2], '')}</lastmod>"
        f"<image:image><image:loc>/picture.png</image:loc></image:image></{entry}>"
        for url in urls
    )
    spaces = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image"'
    return f'\n<?xml version="1.0" encoding="UTF-8"?><{root} {spaces}>{entries}</{root}>'


def web_source(*start, **keys):
    ref = [{"name": "url"}, {"name": "title"}, {"name": "body"}, {"name": "published", "type": "date"}]
    return {
        "partition": "none",
        "sources": {"v1": {"type": "web", "start": start, "ref": ref, "rate": 1000} | keys},
    }


@contextmanager
def site():
    """`pages` has, by path, a body, or a status with headers and a body, or a function that answers.

    A body alone gets an ETag. `asked` has each request's path, status and time.
    """
    served = SimpleNamespace(pages={}, asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = served.pages.get(self.path, (404, {}, ""))
            if callable(page):
                with suppress(OSError):
                    page(self)
                return
            if not isinstance(page, tuple):
                etag = f'"{hashlib.sha256(repr(page).encode()).hexdigest()}"'
                page = (200, {"ETag": etag}, page)
            status, headers, body = page
            for given, asked in (("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")):
                if given in headers and headers[given] == self.headers[asked]:
                    status, body = 304, ""
            served.asked.append((self.path, status, time.monotonic()))
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body if isinstance(body, bytes) else body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        served.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield served
        finally:
            server.shutdown()
