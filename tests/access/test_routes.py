"""Every route, with every kind of visitor. A new route fails here until it is given a rule."""

from datetime import timedelta
from typing import NamedTuple

import pytest

from honeyhouse.periods import utc_now
from honeyhouse.state.audit import events
from honeyhouse.web.app import ROUTERS
from tests.access import SECRET, all_text

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("routes")]

SCOPES = ("reports", "templates", "sql", "edit")
SIGNED_IN = {"documents", *SCOPES, *(f"{scope} as north" for scope in SCOPES)}
STRANGERS = {"nobody", "expired", "revoked"}
ANYONE = SIGNED_IN | STRANGERS | {"role gone"}


def having(*scopes):
    return {*scopes, *(f"{scope} as north" for scope in scopes)}


LOOKING = having("reports", "sql", "edit")
OVERSEEING = {"reports", "sql", "edit"}
SUBMITTING = having("templates", "sql", "edit")
EDITING = having("edit")
APPLYING = {"edit"}
NEW = {"path": "sql/new.sql", "text": "SELECT 1 AS n", "base": None, "seen": None, "tab": "a"}


class Rule(NamedTuple):
    """Who gets in, a URL if the route's own has parameters, a body, and what the audit log gets."""

    allowed: set
    url: str = ""
    body: dict | None = None
    logged: str | None = None


RULES = {
    "GET /healthz": Rule(ANYONE),
    "GET /static/{name}": Rule(ANYONE, "/static/icon.svg"),
    "GET /sign-in": Rule(ANYONE),
    # With no token in the form, it is asked for again.
    "POST /sign-in": Rule(set()),
    "POST /sign-out": Rule(ANYONE),
    "GET /openapi.json": Rule(SIGNED_IN),
    "GET /": Rule(LOOKING | SUBMITTING),
    "GET /reports": Rule(LOOKING),
    "GET /reports/{name}": Rule(LOOKING, "/reports/brand-sales", logged="read"),
    "GET /reports/{name}/filters/{column}": Rule(LOOKING, "/reports/brand-sales/filters/item", logged="read"),
    "GET /tables": Rule(LOOKING),
    "GET /tables/{name}": Rule(LOOKING, "/tables/sales", logged="read"),
    "GET /{kind}/{name}/{panel}.html": Rule(LOOKING, "/tables/buyers/rows.html", logged="read"),
    "GET /{kind}/{name}/{panel}.{ending}": Rule(LOOKING, "/reports/brand-sales/items.xlsx", logged="export"),
    "GET /explore": Rule(LOOKING),
    "GET /explore/{name}": Rule(LOOKING, "/explore/orders", logged="read"),
    "GET /explore/{name}/{what}.{kind}": Rule(LOOKING, "/explore/orders/rows.csv", logged="export"),
    "GET /api/metrics/{name}": Rule(LOOKING, "/api/metrics/orders?by=item", logged="read"),
    "GET /health": Rule(OVERSEEING, logged="read"),
    "GET /runs": Rule(OVERSEEING, logged="read"),
    "GET /graph": Rule(OVERSEEING),
    "GET /query": Rule(SUBMITTING),
    "GET /api/names": Rule(having("sql", "edit")),
    "GET /api/templates": Rule(SUBMITTING),
    "POST /api/jobs": Rule(SUBMITTING, body={"template": "by_item"}, logged="read"),
    "GET /api/jobs": Rule(SUBMITTING),
    "GET /api/jobs/{id}": Rule(SUBMITTING, "/api/jobs/{job}"),
    "DELETE /api/jobs/{id}": Rule(SUBMITTING, "/api/jobs/{job}"),
    "GET /api/jobs/{id}/result": Rule(SUBMITTING, "/api/jobs/{job}/result?format=parquet", logged="export"),
    "GET /edit": Rule(EDITING),
    "GET /api/edit/files": Rule(EDITING),
    "GET /api/edit/file": Rule(EDITING, "/api/edit/file?path=sql/tasks/prices.sql"),
    "PUT /api/edit/file": Rule(EDITING, body=NEW),
    "POST /api/edit/header": Rule(EDITING, body=NEW | {"field": "publish", "value": True}),
    "POST /api/edit/check": Rule(EDITING, body=NEW),
    "POST /api/edit/jobs": Rule(EDITING, body=NEW | {"kind": "preview"}, logged="read"),
    "GET /api/edit/jobs/{job_id}/progress": Rule(EDITING, "/api/edit/jobs/none/progress"),
    "POST /api/edit/rename": Rule(EDITING, body=NEW | {"to": "sql/newer.sql"}),
    "DELETE /api/edit/file": Rule(EDITING, "/api/edit/file?path=sql/new.sql"),
    "GET /api/edit/metrics": Rule(EDITING, "/api/edit/metrics?table=orders"),
    "POST /api/edit/apply": Rule(APPLYING, body={}, logged="edit"),
    "GET /api/edit/versions": Rule(APPLYING),
    "GET /api/edit/descriptor": Rule(APPLYING),
    "POST /api/edit/sample": Rule(APPLYING, body={}),
    "POST /api/edit/load": Rule(APPLYING, body={}),
    "PUT /api/edit/upload": Rule(APPLYING, "/api/edit/upload?name=a.log"),
}


def test_every_route_has_a_rule():
    routes = {
        f"{method} {route.path}" for router in ROUTERS for route in router.routes for method in route.methods
    }
    assert routes == RULES.keys()


def visitor(site, kind):
    tokens = site.service.tokens
    name = kind.replace(" ", "-")
    scope, _, role = kind.partition(" as ")
    if kind == "nobody":
        return site.visitor()
    if kind in SIGNED_IN:
        secret = tokens.create(name, scope, role or None)
    elif kind == "role gone":
        secret = tokens.create(name, "edit", "west")
    else:
        secret = tokens.create(name, "edit", None, utc_now() + timedelta(days=-1 if kind == "expired" else 1))
        if kind == "revoked":
            tokens.revoke(name)
    return site.visitor(Authorization=f"Bearer {secret}")


@pytest.mark.parametrize("kind", sorted(ANYONE))
def test_each_visitor_gets_only_their_routes_and_is_logged(site, kind):
    http = visitor(site, kind)
    job = http.post("/api/jobs?wait=60", json={"template": "by_item"}).json().get("id", "none")

    def logged():
        site.service.audit.flush()
        found = events(site.service.ledger.database, None, kind.replace(" ", "-"), None, 1000)
        return [each.action for each in found]

    seen = ""
    for route, rule in RULES.items():
        method, path = route.split()
        before = len(logged())
        answer = http.request(method, (rule.url or path).format(job=job), json=rule.body)
        if kind in rule.allowed:
            assert answer.status_code not in (401, 403, 500), (route, answer.text)
            assert not rule.logged or logged()[before:] == [rule.logged], route
        elif kind in STRANGERS or not rule.allowed:
            assert answer.status_code == 401, route
        else:
            assert answer.status_code == 403, route
            assert kind == "role gone" or logged()[before:] == ["refused"], route
        seen += all_text(answer)
    (site.shop.root / "sql/newer.sql").unlink(missing_ok=True)
    # Those who have no role do see it, so the walk does reach the data.
    assert (SECRET in seen) == (kind in SCOPES)
