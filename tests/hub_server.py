"""A Hub on the loopback interface: as much of its HTTP API as pushing and loading a model need."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import yaml

TOKEN = "hf_loopback_secret"
USER = "tester"
LARGE_FILE = 100_000


@dataclass
class Repository:
    private: bool
    files: dict = field(default_factory=dict)

    @property
    def commit(self):
        return hashlib.sha1(repr(sorted((name, len(data)) for name, data in self.files.items())).encode()).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large_files = {}, {}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, body=None, status=200, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body or {} if body != [] else []).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def route(self):
        path = unquote(urlparse(self.path).path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path.startswith("/upload/"):
            self.server.large_files[path.removeprefix("/upload/")] = self.body
            return self.reply()
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid credentials"}, 401)
        for pattern, handle in (
            ("/api/whoami-v2", lambda: self.reply({"name": USER, "orgs": [], "type": "user"})),
            ("/api/repos/create", self.create),
            ("/api/validate-yaml", self.validate_yaml),
            ("/api/models/REPO/preupload/[^/]+", self.preupload),
            ("/REPO.git/info/lfs/objects/batch", self.lfs_batch),
            ("/api/models/REPO/commit/[^/]+", self.commit),
            ("/api/models/REPO/tree/[^/]+/?(.*)", self.tree),
            ("/api/models/REPO(?:/revision/[^/]+)?", self.info),
            ("/REPO/resolve/[^/]+/(.+)", self.resolve),
        ):
            if match := re.fullmatch(pattern.replace("REPO", "([^/]+/[^/]+?)"), path):
                if "REPO" in pattern and match[1] not in self.server.repositories:
                    return self.reply(status=404, headers={"X-Error-Code": "RepoNotFound"})
                return handle(*match.groups())
        return self.reply(status=404)

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self):
        request = json.loads(self.body)
        name = f"{request.get('organization') or USER}/{request['name']}"
        is_private = request.get("visibility") == "private" or request.get("private") is True
        self.server.repositories.setdefault(name, Repository(is_private))
        self.reply({"url": f"{self.server.url}/{name}"})

    def validate_yaml(self):
        yaml.safe_load(json.loads(self.body)["content"].split("---\n")[1])
        self.reply({"errors": [], "warnings": []})

    def preupload(self, name):
        modes = {
            file["path"]: "lfs" if file["size"] > LARGE_FILE else "regular" for file in json.loads(self.body)["files"]
        }
        self.reply(
            {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]}
        )

    def lfs_batch(self, name):
        objects = json.loads(self.body)["objects"]
        uploads = [
            item | {"actions": {"upload": {"href": f"{self.server.url}/upload/{item['oid']}"}}} for item in objects
        ]
        self.reply({"transfer": "basic", "objects": uploads})

    def commit(self, name):
        repository = self.server.repositories[name]
        for line in map(json.loads, self.body.splitlines()):
            if line["key"] == "file":
                repository.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                repository.files[line["value"]["path"]] = self.server.large_files[line["value"]["oid"]]
        self.reply(
            {"commitUrl": f"{self.server.url}/{name}/commit/{repository.commit}", "commitOid": repository.commit}
        )

    def tree(self, name, folder):
        if folder:
            return self.reply(status=404, headers={"X-Error-Code": "EntryNotFound"})
        files = self.server.repositories[name].files.items()
        return self.reply(
            [{"type": "file", "path": path, "size": len(data), "oid": _oid(data)} for path, data in files]
        )

    def info(self, name):
        repository = self.server.repositories[name]
        self.reply(
            {"id": name, "sha": repository.commit, "siblings": [{"rfilename": path} for path in repository.files]}
        )

    def resolve(self, name, path):
        repository = self.server.repositories[name]
        headers = {"X-Repo-Commit": repository.commit}
        if path not in repository.files:
            return self.reply(status=404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        return self.reply(repository.files[path], headers=headers | {"ETag": f'"{_oid(repository.files[path])}"'})


def _oid(data):
    return hashlib.sha1(data).hexdigest()
