from contextlib import ExitStack

import pytest

from tests.support.collecting import collector, nginx, nginx_alone


@pytest.fixture(params=["alone", "before the collector"])
def receiver(request, reference, tmp_path):
    """nginx, with each of the reference project's two files for it."""
    with ExitStack() as stack:
        if request.param == "alone":
            yield stack.enter_context(nginx_alone(reference, tmp_path))
        else:
            port = stack.enter_context(collector(reference)).port
            site = (reference.root / "deploy/nginx/collect.conf").read_text().replace(":8090", f":{port}")
            yield stack.enter_context(nginx(tmp_path, site))
