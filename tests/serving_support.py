"""A server on this computer for the tests of `serve`, and a client of it."""

import http.client
import json
from urllib.parse import urlencode

import pytest

from mtls_hf.commands.serve.models import Choice, Models
from mtls_hf.commands.serve.serving import make_app
from mtls_hf.web.server import WebServer

TEXT = "Бвгян подклил мнпу. Рста позклил гдзы бвгая."
FRENCH = "Le chat de la voisine dort dans le jardin avec les enfants."
UNKNOWN = "ᏂᎦᏓ ᎠᏂᏴᏫ ᏂᎨᎫᏓᎸᎾ ᎠᎴ ᎤᏂᏠᏱ ᎤᎾᏕᎿ ᏚᏳᎧᏛ ᎨᏒᎢ"
EVERYTHING = {"tokenizer": "", "tagger": "", "parser": ""}
FORM = "application/x-www-form-urlencoded"
MOST_BYTES = 50_000


def serving(workers=1, **choice):
    return WebServer(make_app(Models(Choice(**choice)), workers, MOST_BYTES))


@pytest.fixture(scope="module")
def server(parser_model):
    with serving(model=str(parser_model)) as running:
        yield running


@pytest.fixture(scope="module")
def ready():
    with serving(fast=True) as running:
        yield running


def ask(server, path, body=None, content_type=FORM, **headers):
    """The status, and the JSON or else the plain text."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=200)
    connection.request("GET" if body is None else "POST", path, body, {"Content-Type": content_type, **headers})
    response = connection.getresponse()
    text, kind = response.read().decode(), response.headers.get_content_type()
    connection.close()
    assert kind == ("application/json" if response.status == 200 else "text/plain"), text
    return response.status, json.loads(text) if response.status == 200 else text


def process(server, data, **parameters):
    return ask(server, "/process", urlencode({"data": data, **parameters}))


def result(server, data, **parameters):
    status, answer = process(server, data, **parameters)
    assert status == 200, answer
    return answer["result"]


def annotate(server, texts, **others):
    return ask(server, "/annotate", json.dumps({"texts": texts, **others}), "application/json")
