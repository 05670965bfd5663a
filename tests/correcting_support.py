"""Runs `correct` in the background, and works on its page as its script does."""

import http.client
import json
import threading
import time
from contextlib import contextmanager
from queue import Queue
from unittest.mock import patch

from mtls_hf.cli import main
from mtls_hf.web.server import WebServer


def conllu(*sentences):
    """From rows whose cells are parted by spaces, and whose last blank ones are left out."""
    rows = ([line.strip() for line in text.strip().splitlines()] for text in sentences)
    padded = ([one if one[0] == "#" else "\t".join([*one.split(), *"_" * 10][:10]) for one in own] for own in rows)
    return "".join("\n".join(own) + "\n\n" for own in padded)


class Tab:
    def __init__(self, server, **headers):
        self.server, self.url, self.headers = server, server.url, {"Content-Type": "application/json", **headers}
        self.sentence, self.learning = {"index": -1}, {}

    def post(self, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port)
        connection.request("POST", "/act", body, self.headers)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def __call__(self, action, **more):
        """Returns the refusal, if there is one."""
        own = {"action": action, "index": self.sentence["index"], "version": self.sentence.get("version", "")}
        status, text = self.post(json.dumps(own | more))
        assert status == 200, text
        answer = json.loads(text)
        self.sentence, self.learning = answer.get("sentence", self.sentence), answer["learning"]
        return answer.get("refusal")

    def set(self, word, column, value):
        return self("set", word=word, column=column, value=value)

    def wait_for_learning(self):
        """Returns how far it had come at each look."""
        shares = []
        while self.learning["stage"]:
            time.sleep(0.1)
            self("progress")
            shares.append(self.learning["share"])
        assert not self.learning["error"]
        self("show")
        return shares


@contextmanager
def correcting(*arguments, **headers):
    """The command, with a tab on its first open sentence."""
    servers, run = Queue(), WebServer.run
    command = ["correct", *map(str, arguments), "--port", "0", "--no-browser"]
    thread = threading.Thread(target=lambda: servers.put(main(command)), daemon=True)
    with patch.object(WebServer, "run", lambda server: (servers.put(server), run(server))):
        thread.start()
        server = servers.get(timeout=300)
    assert isinstance(server, WebServer)
    try:
        tab = Tab(server, **headers)
        tab("show")
        yield tab
    finally:
        server.stop()
        thread.join()
    assert servers.get_nowait() == 0
