"""Someone at the editor, by the routes that its page calls."""

import json
import subprocess

from tests.support.serving import Client


class Editor(Client):
    def __init__(self, site, name, role=None):
        super().__init__(site.client(name, "edit", role).http)

    def call(self, method, route, status=200, **options):
        answer = self.http.request(method, f"api/edit/{route}", **options)
        assert answer.status_code == status, answer.text
        return answer.json()

    def open(self, path):
        return self.call("GET", "file", params={"path": path})

    def save(self, path, text):
        opened = self.open(path)
        change = {"path": path, "text": text, "base": opened["base"], "seen": opened["seen"], "tab": "one"}
        return self.call("PUT", "file", json=change)

    def changes(self):
        return {each["path"]: each["change"] for each in self.call("GET", "files")["files"] if each["change"]}

    def errors(self, path=""):
        return [each["message"] for each in self.call("POST", "check", json={"path": path})["errors"]]

    def apply(self, status=200):
        return self.call("POST", "apply", status, json={})

    def start(self, kind, path="", day=None):
        return self.call("POST", "jobs", 202, json={"kind": kind, "path": path, "start": day, "end": day})

    def errand(self, kind, path="", day=None):
        job = self.ended(self.start(kind, path, day))
        assert job["status"] == "succeeded", job["error"]
        return json.loads(self.result(job).json()["rows"][0][0])


def git(shop, *arguments):
    done = subprocess.run(["git", *arguments], cwd=shop.root, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def keep_in_git(shop):
    git(shop, "init")
    git(shop, "add", ".")
    git(shop, "-c", "user.name=Owner", "-c", "user.email=owner@example.com", "commit", "-m", "Begin")
