import http.client
import re

import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from mtls_hf import MTLSError
from mtls_hf.web.app import guarded_app
from mtls_hf.web.server import WebServer


async def echo(request):
    if (body := await request.body()) == b"bad":
        raise MTLSError("that is bad.")
    return PlainTextResponse(body)


@pytest.fixture(scope="module")
def server():
    routes = [Route(path, echo, methods=["GET", "POST"]) for path in ("/", "/inner")]
    with WebServer(guarded_app(routes, most_bytes=100)) as running:
        yield running


def ask(server, path="/", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST" if body else "GET", path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    return response.status, response.read(), response.headers


def test_programs_and_its_own_pages_are_answered(server):
    assert server.url == f"http://127.0.0.1:{server.port}/"
    status, body, headers = ask(server, body=b"hello")
    assert (status, body) == (200, b"hello") and "default-src 'none'" in headers["Content-Security-Policy"]
    assert (
        ask(server, body=b"a", Host="localhost:9", Origin="http://localhost:9", Sec_Fetch_Site="same-origin")[0] == 200
    )
    assert ask(server, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")[0] == 200  # a link to the front page
    assert ask(server, body=b"bad")[:2] == (400, b"that is bad.")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "[broken"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"},
    ],
)
def test_other_pages_are_refused(server, headers):
    assert ask(server, "/inner", **headers)[0] == ask(server, body=b"a", **headers)[0] == 403


def test_a_large_request_is_refused_before_it_is_read(server):
    assert ask(server, body=b"a" * 100)[0] == 200
    assert ask(server, body=b"a", Content_Length=str(10**12))[0] == 413
    assert ask(server, body=iter([b"a" * 60] * 2))[0] == 413


def test_a_port_in_use_is_named(server):
    with pytest.raises(MTLSError, match=f"port {server.port} is in use"):
        WebServer(guarded_app([], 1), port=server.port)


def test_a_letter_is_offered_only_in_the_font_of_its_script(server):
    faces = re.findall(r'url\("(fonts/Noto.*?)"\); unicode-range: (.*?);', ask(server, "/shared/fonts.css")[1].decode())
    runs = [(path, *run) for path, ranges in faces for run in re.findall(r"U\+(\w+)-(\w+)", ranges)]
    tamil = [path for path, first, last in runs if int(first, 16) <= ord("ப") <= int(last, 16)]
    assert tamil == ["fonts/NotoSansTamil-Regular.ttf"]
    assert ask(server, f"/shared/{tamil[0]}")[1][:4] == b"\0\1\0\0"
    assert [ask(server, f"/shared/{name}")[0] for name in ("page.css", "fonts/index.json")] == [200, 404]
