"""The manual is true: its tutorial runs, its links lead somewhere, and it has every command."""

import re
import shlex
import shutil
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

from honeyhouse import samples
from honeyhouse.cli import app
from tests.support import ROOT, free_port
from tests.support.manual import run_shell, shell_blocks
from tests.support.projects import hit
from tests.support.serving import Site, text_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_tutorial(tmp_path):
    folder, printed, compared = tmp_path, "", 0
    blocks = re.findall(
        r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    )
    for name, language, text in blocks:
        if name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        elif language == "sh":
            printed, _, here = run_shell(f"{text}pwd", folder).rstrip("\n").rpartition("\n")
            folder = Path(here)
        else:
            assert printed.endswith(text.rstrip("\n"))
            compared += 1
    assert compared >= 3
    with closing(Site(SimpleNamespace(root=folder))) as site:
        assert "Revenue 54.75" in text_of(site.http.get("/").text)


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


def test_the_readme_s_log_and_metric_with_their_unit_test(tmp_path):
    log = tmp_path / "access.log"
    log.write_text(f"{hit()}\n")
    [script] = (each for each in blocks("README.md", "sh") if "honeyhouse init" in each)
    script = re.sub("pip install.*|honeyhouse serve.*", "", script).replace("/var/log/nginx", str(tmp_path))
    assert "2024-03-01" in run_shell(script, tmp_path)
    metric = tmp_path / "shop/sql/traffic/weekly_visitors.sql"
    metric.write_text(*blocks("README.md", "sql"))
    metric.with_suffix(".test.yaml").write_text(*blocks("docs/testing.md", "yaml"))
    assert run_shell("honeyhouse test weekly_visitors", tmp_path / "shop").startswith("ok")


def test_the_examples_of_macros_and_python(shop):
    macro, query, lateral_view = blocks("docs/python.md", "sql")
    functions, table_function, task = blocks("docs/python.md", "python")
    shop.write("macros/t.py", table_function)
    for file, text in {"macros/m.sql": macro, "macros/f.py": functions, "sql/sizes.py": task}.items():
        shop.write(file, text)
    shutil.copy(ROOT / "schemas/access_log.json", shop.root / "schemas")
    shop.load("access_log", [hit(size=2), hit(size=8)])
    shop.task("orders", "SELECT 'Ann Lee' AS name, 'wax' AS sku")
    shop.task("price_list", "SELECT 'wax' AS sku, ratio(5, 2) AS price")
    shop.run()
    assert shop.rows(query) == [("AL", 2.5)]
    assert sorted(shop.rows(lateral_view)) == [("a", 1), ("b", 2)]
    assert shop.rows("SELECT round(typical, 6) FROM sizes") == [(4,)]


@pytest.mark.parametrize("page", ["itemcf.md", "search.md", "hot-words.md", "ctr.md"])
@pytest.mark.slow
def test_the_commands_of_a_pipeline(reference, monkeypatch, page):
    monkeypatch.setattr(samples, "DAYS", 1)
    monkeypatch.chdir(reference.root)
    files = samples.write_samples(reference.root / "in")
    for line in "".join(shell_blocks(page)).splitlines():
        _, command, *args = shlex.split(line, comments=True)
        if command == "load":
            shutil.copy(files[args[0]][0], args[1])
        done = CliRunner().invoke(app, [command, *args], catch_exceptions=False)
        assert done.exit_code == 0, line
    made = done.stdout if command != "export" else Path(args[1]).read_bytes()
    assert len(made.splitlines()) > 3


@pytest.mark.parametrize(
    ("page", "command", "port", "printed"),
    [
        ("collecting.md", "collect", 8090, '"accepted":1'),
        ("jobs.md", "serve", 8000, '"rows"'),
        ("recommender.md", "recommend", 8070, '"items"'),
    ],
)
def test_the_commands_of_a_service(reference, monkeypatch, page, command, port, printed):
    free, script = free_port(), shell_blocks(page)[0]
    ports = f"--port {free}"
    if command == "recommend":
        monkeypatch.setattr(samples, "DAYS", 1)
        files = samples.write_samples(reference.root / "in")
        for table, name in re.findall(r"honeyhouse load (\w+) (\S+)", script):
            shutil.copy(files[table][0], reference.root / name)
        ports += f" --thrift-port {free_port()}"
    script = script.replace(f"{command} &", f"{command} {ports} &").replace(f":{port}/", f":{free}/")
    patient = "curl() { command curl -sS --fail --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused \"$@\"; }"
    assert printed in run_shell(f"trap 'kill $!; wait' EXIT; {patient}\n{script}", reference.root)


def test_the_example_report_and_template_are_sound(reference):
    for page, language, file in (
        ("metrics", "yaml", "metrics/hits.yaml"),
        ("dashboards", "yaml", "reports/a.yaml"),
        ("jobs", "sql", "jobs/a.sql"),
    ):
        reference.write(file, blocks(f"docs/{page}.md", language)[0])
    assert "No errors" in reference.cli("check").stderr


def test_the_example_of_a_role(reference):
    roles, sign_in = blocks("docs/access.md", "yaml")
    reference.write("warehouse.yaml", roles + sign_in)
    reference.load("access_log", [hit(path="/brand/wax"), hit(path="/other")])
    reference.run("pageviews")
    printed = run_shell("".join(shell_blocks("access.md")), reference.root)
    assert ["/brand/wax" in printed, "/other" in printed, "192.0.2.1" in printed] == [True, False, False]


def test_every_command_and_option_is_documented():
    rows = (ROOT / "docs/commands.md").read_text().splitlines()
    for name, command in typer.main.get_command(app).commands.items():
        [row] = [each for each in rows if re.match(rf"\| `{name}\b", each)]
        options = {
            option for parameter in command.params for option in parameter.opts if option.startswith("--")
        }
        assert [option for option in options - {"--format"} if option not in row] == [], name


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {file}#{anchor}"
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
