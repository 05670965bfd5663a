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
READ_TOKEN = "hf_loopback_reader"  # of the same user
USER = "tester"
LARGE_FILE = 100_000
BROKEN_STORAGE = "tester/broken-storage"  # a repository whose large files cannot be uploaded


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
        if path.startswith("/broken/"):
            return self.reply({"error": "The upload was cut off"}, 400)
        if path.startswith("/upload/"):
            self.server.large_files[path.removeprefix("/upload/")] = self.body
            return self.reply()
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        for pattern, needs, handle in (
            ("/api/whoami-v2", "login", lambda: self.reply({"name": USER, "orgs": [], "type": "user"})),
            ("/api/repos/create", "write", self.create),
            ("/api/validate-yaml", "login", self.validate_yaml),
            ("/api/models/REPO/auth-check/write", "write", lambda name: self.reply()),
            ("/api/models/REPO/preupload/[^/]+", "write", self.preupload),
            ("/REPO.git/info/lfs/objects/batch", "write", self.lfs_batch),
            ("/api/models/REPO/commit/[^/]+", "write", self.commit),
            ("/api/models/REPO/tree/[^/]+/?(.*)", "read", self.tree),
            ("/api/models/REPO(?:/revision/[^/]+)?", "read", self.info),
            ("/REPO/resolve/[^/]+/(.+)", "read", self.resolve),
        ):
            if match := re.fullmatch(pattern.replace("REPO", "([^/]+/[^/]+?)"), path):
                repository = self.server.repositories.get(match[1]) if "REPO" in pattern else None
                is_open = needs == "read" and repository and not repository.private  # to anyone, as on the real Hub
                if token not in (TOKEN, READ_TOKEN) and not is_open:
                    return self.reply({"error": "Invalid credentials"}, 401)
                if "REPO" in pattern and not repository:
                    return self.reply(status=404, headers={"X-Error-Code": "RepoNotFound"})
                if needs == "write" and token != TOKEN:
                    return self.reply({"error": "This token may only read"}, 403)
                return handle(*match.groups())
        return self.reply(status=404)

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self):
        request = json.loads(self.body)
        name = f"{request.get('organization') or USER}/{request['name']}"
        is_private = request.get("visibility") == "private" or request.get("private") is True
        status = 409 if name in self.server.repositories else 200
        self.server.repositories.setdefault(name, Repository(is_private))
        self.reply({"url": f"{self.server.url}/{name}"}, status)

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
        storage = f"{self.server.url}/{'broken' if name == BROKEN_STORAGE else 'upload'}"
        uploads = [item | {"actions": {"upload": {"href": f"{storage}/{item['oid']}"}}} for item in objects]
        self.reply({"transfer": "basic", "objects": uploads})

    def commit(self, name):
        repository = self.server.repositories[name]
        for line in map(json.loads, self.body.splitlines()):
            if line["key"] == "file":
                repository.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                repository.files[line["value"]["path"]] = self.server.large_files[line["value"]["oid"]]
            elif line["key"] == "deletedFile":
                del repository.files[line["value"]["path"]]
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
