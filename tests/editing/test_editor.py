"""What the editor may reach, and what applying a draft does."""

import json
from contextlib import closing

import pytest

from honeyhouse.editing import applying, samples
from tests.support import wait_for
from tests.support.editing import Editor, git, keep_in_git
from tests.support.environments import DAILY, DAYS, EDITED, OWN_DAY, start
from tests.support.projects import EVENTS, Shop
from tests.support.serving import ENDLESS, Site

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("editor_api")]
FILE = "sql/tasks/daily.sql"
REPORT = "title: Sums\npanels:\n- {title: Sum, type: number, table: daily, values: [sum(n)]}\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    shop = start(Shop(tmp_path_factory.mktemp("editor") / "shop"))
    shop.write("sql/_helpers.py", "# Nothing yet.\n")
    shop.write("reports/sums.yaml", REPORT)
    (shop.root / "sql/_settings.sql").symlink_to(shop.root / "warehouse.yaml")
    keep_in_git(shop)
    with closing(Site(shop)) as made, made.working():
        yield made


@pytest.fixture
def ann(site, request):
    """A new person for each test. The project's files are put back afterwards."""
    first = git(site.shop, "rev-parse", "HEAD")
    yield Editor(site, f"ann{abs(hash(request.node.name))}")
    git(site.shop, "reset", "--hard", first)
    git(site.shop, "clean", "-fd")


def test_every_route_of_the_editor_needs_its_scope(site):
    from honeyhouse.web.editor_api import router

    analyst = site.client("analyst", "sql").http
    for route in router.routes:
        [method] = route.methods
        path = route.path.replace("{job_id}", "1")
        assert site.http.request(method, path).status_code == 401, path
        assert analyst.request(method, path).status_code == 403, path


@pytest.mark.parametrize(
    "path",
    [
        "warehouse.yaml",
        "sql/../warehouse.yaml",
        "/etc/hosts",
        "sql/_helpers.py",
        "sql/new.py",
        "sql/_folder.yaml",
        "sql/_settings.sql",
        "sql/.git/a.sql",
        "macros/a.sql",
        "var/a.sql",
        "sql/a\n.sql",
    ],
)
def test_no_other_file_is_written(ann, path):
    ann.call("PUT", "file", 400, json={"path": path, "text": "x", "base": None, "seen": None, "tab": "one"})
    ann.call("POST", "rename", 400, json={"path": FILE, "to": path})
    assert ann.changes() == {}


def test_python_is_shown_and_a_link_is_not_followed(ann):
    assert ann.open("sql/_helpers.py")["text"] == "# Nothing yet.\n"
    assert "is a link" in ann.call("GET", "file", 400, params={"path": "sql/_settings.sql"})["error"]


@pytest.mark.parametrize(
    ("path", "text", "key"),
    [
        ("schemas/events.json", json.dumps(EVENTS | {"inbox": "/etc/*"}), '"inbox"'),
        ("sql/a.sql", "SELECT '${env:HOME}' AS home", "${env:HOME}"),
        (
            "sql/a.sql",
            "/* task\npublish: {existing: true, table: users, key: n}\n*/\nSELECT 1 AS n",
            "existing",
        ),
        ("reports/sums.yaml", f'{REPORT}send: {{to: [a@example.com], schedule: "0 8 * * *"}}', '"send"'),
    ],
)
def test_a_draft_cannot_reach_outside_the_project(ann, path, text, key):
    ann.save(path, text)
    [error] = ann.errors(path)
    assert "the editor cannot set or change" in error
    assert key in error
    assert ann.apply()["applied"] == []
    assert key in ann.ended(ann.start("preview", path))["error"]


@pytest.mark.parametrize(
    "text",
    [
        "SELECT ${env:SHOP_SECRET} FROM events",
        '/* task\nvars: {x: "\\x24{env:SHOP_SECRET}"}\n*/\nSELECT {{ var.x }} FROM events',
        "SELECT {% include '_secret.sql' %} FROM events",
    ],
)
def test_the_error_of_a_broken_draft_shows_no_environment_variable(site, ann, text):
    site.shop.write("sql/own/_secret.sql", "${env:SHOP_SECRET}")
    ann.save("sql/own/a.sql", text)
    [error] = ann.errors("sql/own/a.sql")
    assert error.startswith("the editor cannot set or change ${env:SHOP_SECRET}")


def test_a_folder_s_variable_from_the_environment_does_not_bar_new_tasks(site, ann):
    site.shop.write("sql/own/_defaults.yaml", 'vars: {region: "${env:REGION}"}')
    ann.save("sql/own/a.sql", "SELECT 1 AS n")
    assert ann.errors("sql/own/a.sql") == []


def test_a_broken_file_that_reaches_outside_is_mended_and_reaches_no_further(site, ann):
    broken = "/* task\npublish: {existing: true, table: users, key: n}\n*/\nSELECT m AS n FROM daily"
    site.shop.write("sql/a.sql", broken)
    mended = broken.replace("m AS", "n AS")
    ann.save("sql/a.sql", mended)
    assert ann.errors("sql/a.sql") == []
    ann.save("sql/a.sql", mended.replace("users", "admins"))
    assert "cannot set or change publishing" in ann.errors("sql/a.sql")[0]


def test_a_view_is_previewed_shows_its_neighbours_and_runs_its_readers(site, ann):
    site.shop.write("sql/big.sql", "CREATE VIEW big AS SELECT * FROM events WHERE n > 1")
    site.shop.write("sql/bigger.sql", "CREATE VIEW bigger AS SELECT n FROM big")
    site.shop.task("big_sum", "SELECT sum(n) AS n FROM bigger")
    site.shop.run("big_sum")
    ann.save("sql/big.sql", "CREATE VIEW big AS SELECT n FROM events WHERE n > 2")
    node = ann.call("POST", "check", json={"path": "sql/big.sql"})["node"]
    assert [each["file"] for each in node["reads"]] == ["schemas/events.json"]
    assert node["read_by"] == ["sql/bigger.sql", "sql/tasks/big_sum.sql"]
    assert ann.errand("preview", "sql/big.sql")["tables"][0]["rows"] == [["3"]]
    ann.apply()
    ann.errand("run", "sql/big.sql")
    assert site.shop.rows("SELECT n FROM big_sum") == [(3,)]


def test_a_report_s_link_leads_to_its_page(ann):
    ann.save("reports/Sales/Größe Q1.yaml", REPORT)
    assert ann.apply()["errors"] == []
    [page] = [each["page"] for each in ann.call("GET", "files")["files"] if "Q1" in each["path"]]
    assert ann.http.get(page).status_code == 200


def test_a_file_from_windows_stays_one_and_is_taken_back_byte_for_byte(site, ann):
    saved = b"\xef\xbb\xbf-- One.\r\nSELECT 1 AS n\r\n"
    file = site.shop.write("sql/a.sql", saved)
    ann.save("sql/a.sql", "-- One.\nSELECT 2 AS n\n")
    ann.apply()
    assert file.read_bytes() == saved.replace(b"1", b"2")
    hook = site.shop.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    ann.save("sql/a.sql", None)
    try:
        ann.apply(500)
    finally:
        hook.unlink()
    assert file.read_bytes() == saved.replace(b"1", b"2")


def test_a_task_that_is_renamed_again_before_a_run_keeps_its_history(site, ann):
    ann.call("POST", "rename", json={"path": "sql/tasks/people.sql", "to": "sql/tasks/poeple.sql"})
    assert ann.apply()["errors"] == []
    renamed = ann.call("POST", "rename", json={"path": "sql/tasks/poeple.sql", "to": "sql/persons.sql"})
    assert "renamed_from: people\n" in renamed["text"]


def test_a_source_is_not_renamed_away_from_its_files(ann):
    asked = {"path": "schemas/events.json", "to": "schemas/hits.json"}
    assert "would not come along" in ann.call("POST", "rename", 400, json=asked)["error"]
    ann.call("POST", "rename", json=asked | {"to": "schemas/web/Events.json"})


def test_a_draft_is_its_author_s_own_and_is_tried_in_their_environment(site, ann):
    ann.save(FILE, EDITED)
    other = Editor(site, "other")
    assert other.changes() == {}
    assert ann.errand("preview", "sql/tasks/twice.sql", DAYS[1])["tables"][0]["rows"] == [["40", DAYS[1]]]
    assert other.errand("preview", "sql/tasks/twice.sql", DAYS[1])["tables"][0]["rows"] == [["4", DAYS[1]]]
    assert site.shop.rows("SELECT sum(n) FROM twice") == [(12,)]
    assert other.state(ann.start("plan")) == {"error": "You have no job with this id."}
    with closing(Site(site.shop)) as restarted:
        assert (
            restarted.visitor(**ann.http.headers).get("api/edit/file", params={"path": FILE}).json()["text"]
            == EDITED
        )


def test_a_draft_that_breaks_another_file_is_not_applied(site, ann):
    ann.save("sql/new.sql", "SELECT 1 AS n")
    ann.save(FILE, "/* task\npublish: true\n*/\n" + DAILY.replace("AS n", "AS total"))
    outcome = ann.apply()
    assert {each["file"] for each in outcome["errors"]} >= {"sql/tasks/twice.sql"}
    assert git(site.shop, "status", "--porcelain") == ""
    assert ann.changes() == {"sql/new.sql": "new", FILE: "changed"}


def test_a_commit_that_git_refuses_takes_the_files_back(site, ann):
    hook = site.shop.write(".git/hooks/pre-commit", "#!/bin/sh\necho not today; exit 1\n")
    hook.chmod(0o755)
    ann.save("sql/new.sql", "SELECT 1 AS n")
    ann.save("sql/tasks/people.sql", None)
    try:
        assert "not today" in ann.apply(500)["error"]
    finally:
        hook.unlink()
    assert git(site.shop, "status", "--porcelain") == ""
    site.shop.write("notes.txt", "Someone's work in the checkout.")
    git(site.shop, "add", "notes.txt")
    assert ann.apply()["commit"]
    assert git(site.shop, "show", "--name-status", "--format=") == "A\tsql/new.sql\nD\tsql/tasks/people.sql"


def test_a_repository_that_git_distrusts_is_not_taken_for_none(site, ann, monkeypatch):
    ann.save("sql/new.sql", "SELECT 1 AS n")
    with monkeypatch.context() as patched:
        patched.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        patched.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        patched.setenv("GIT_CONFIG_NOSYSTEM", "1")
        assert "safe.directory" in ann.apply(500)["error"]
    assert git(site.shop, "status", "--porcelain") == ""


def test_a_server_that_dies_between_two_files_leaves_neither(site, ann):
    for name in ("a", "b"):
        ann.save(f"sql/{name}.sql", "SELECT 1 AS n")
    texts = {"sql/a.sql": (None, "SELECT 1 AS n"), "sql/b.sql": (None, "SELECT 1 AS n")}
    applying.Edits(site.service.ledger.database).begin(texts, "ann", "Two files")
    site.shop.write("sql/a.sql", "SELECT 1 AS n")
    with closing(Site(site.shop)) as restarted:
        applying.recover(site.shop.root, restarted.service.ledger)
    assert git(site.shop, "status", "--porcelain") == ""
    assert sorted(ann.apply()["applied"]) == ["sql/a.sql", "sql/b.sql"]


def test_a_renamed_task_keeps_its_history(site, ann):
    site.shop.task("kept", f"SELECT sum(n) AS n FROM events {OWN_DAY}")
    site.shop.run()
    renamed = ann.call("POST", "rename", json={"path": "sql/tasks/kept.sql", "to": "sql/ads/moved.sql"})
    assert renamed["text"].startswith("/* task\nrenamed_from: kept\n*/")
    assert ann.apply()["errors"] == []
    assert ann.errand("run", "sql/ads/moved.sql")["errors"] == []
    assert {each["reason"] for each in site.shop.json("history", "moved")} == {"renamed"}
    assert site.shop.rows("SELECT sum(n) FROM moved") == [(6,)]


def test_a_run_shows_its_progress_and_is_cancelled(site, ann):
    site.shop.task("endless", ENDLESS)
    job = ann.start("run", "sql/tasks/endless.sql")
    progress = wait_for(lambda: ann.call("GET", f"jobs/{job['id']}/progress"), what="the run's first step")
    assert (progress["done"], progress["total"]) == (0, 1)
    assert "endless" in progress["running"]
    assert ann.http.delete(f"api/jobs/{job['id']}").json()["status"] == "cancelled"
    site.shop.task("endless", "SELECT 1 AS n")
    assert ann.errand("run", "sql/tasks/endless.sql")["messages"] == ["Built 1 partition."]


def test_an_upload_has_a_limit_and_stays_in_its_folder(site, ann):
    too_long = {"Content-Length": str(samples.MOST_BYTES + 1)}
    ann.call("PUT", "upload", 413, params={"name": "a.log"}, content=b"a", headers=too_long)
    assert ann.call("GET", "files")["upload"] is None
    assert ann.call("PUT", "upload", params={"name": "../../a.log"}, content=b"a\n") == {"name": "a.log"}
    assert [each.name for each in site.shop.root.glob("var/uploads/*/*")] == ["a.log"]
