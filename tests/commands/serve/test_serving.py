"""`/annotate`, the limits, many clients, and the command."""

import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from serving_support import (  # noqa: F401
    EVERYTHING,
    FRENCH,
    MOST_BYTES,
    TEXT,
    UNKNOWN,
    annotate,
    ask,
    process,
    ready,
    server,
)
from support import refusal

from mtls_hf import Tagger
from mtls_hf.commands.serve import workers


def test_annotate_gives_each_text_with_offsets_and_scores(server, parser_model):
    texts = [f"😀\r\n {TEXT}", "", "Рста позклил.", " "]
    documents = annotate(server, texts)[1]["documents"]
    assert [document["text"] for document in documents] == texts
    tagger = Tagger.from_pretrained(parser_model, onnx=True)
    for text, document in zip(texts, documents, strict=True):
        for own, word in zip(document["words"], tagger.annotate(text, with_scores=True).words(), strict=True):
            assert text[own["start"] : own["end"]] == own["text"] == word.text
            assert (own["sentence"], own["id"], own["fields"]) == (word.sentence, word.id, word.fields)
            assert own["scores"] == pytest.approx(word.scores, abs=1e-3)
    assert {"text": "Бвгян", "start": 4, "end": 9, "label": "PER"}.items() <= documents[0]["entities"][-1].items()
    assert annotate(server, []) == (200, {"documents": []})
    sentences = [annotate(server, ["Рста\nпозклил."], lines=kind)[1] for kind in ("sentences", "wrapped")]
    assert [one["documents"][0]["words"][-1]["sentence"] for one in sentences] == [2, 1]


def test_a_text_that_is_tagged_in_parts_comes_back_whole(server):
    (document,) = annotate(server, [text := "a b c .\n" * 1600])[1]["documents"]
    assert [word["text"] for word in document["words"]] == text.split()
    assert document["words"][-1]["fields"] == document["words"][3]["fields"] != {}


def test_each_text_has_its_own_language(ready):
    texts = [FRENCH, "Я не знаю, что он сказал на это.", FRENCH]
    assert [one["language"] for one in annotate(ready, texts)[1]["documents"]] == ["fra", "rus", "fra"]
    assert [one["language"] for one in annotate(ready, texts, language="de")[1]["documents"]] == ["deu"] * 3
    status, message = annotate(ready, [FRENCH, UNKNOWN])
    assert status == 400 and message.startswith("texts[1] is in none of")
    assert "as a guess" in annotate(ready, [UNKNOWN], language="guess")[1]["documents"][0]["model_labelled"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("text", "not JSON"),
        (b'{"texts": ["\xe9"]}', "not JSON in UTF-8"),
        ("[" * 20_000, "not JSON"),
        ('["a"]', "list of strings"),
        ('{"texts": "a"}', "list of strings"),
        ('{"texts": [["a"]]}', "list of strings"),
        ('{"texts": [], "lang": "fr"}', "the key 'lang'"),
        ('{"texts": [], "language": 1}', "`language` must"),
        ('{"texts": [], "lines": []}', "`lines` must"),
        ('{"texts": ["a", "\\ud83d"]}', "texts[1]: '\\ud83d' is half"),
        (json.dumps({"texts": [""] * 10_001}), "10,000 texts"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_mistakes_are_plain_text_400s(server, body, message):
    status, text = ask(server, "/annotate", body, "application/json")
    assert status == 400 and message in text


def test_a_large_request_is_refused_before_it_is_sent_and_another_page_always(server):
    for path in "/annotate", "/process", "/view":
        status, text = ask(server, path, "", **{"Content-Length": MOST_BYTES + 1})
        assert status == 413 and "50,000 bytes" in text
        assert ask(server, path, "data=a", Origin="http://other.example")[0] == 403
    assert ask(server, "/models", Host="other.example")[0] == 403


def test_a_full_queue_refuses_a_request_and_then_takes_more(server, monkeypatch):
    has_begun, may_end, fill = threading.Event(), threading.Event(), Tagger.fill
    monkeypatch.setattr(workers, "MAX_WAITING", 1)
    monkeypatch.setattr(Tagger, "fill", lambda *given: (has_begun.set(), may_end.wait(60), fill(*given))[-1])
    with ThreadPoolExecutor() as clients:
        first = clients.submit(annotate, server, [TEXT])
        has_begun.wait(60)
        statuses = annotate(server, [TEXT])[0], ask(server, "/models")[0]
        may_end.set()
    assert (*statuses, first.result()[0], annotate(server, [TEXT])[0]) == (503, 200, 200, 200)


def test_the_command_answers_eight_clients_as_one_outlives_its_workers_and_stops_quietly(server, parser_model):
    command = [sys.executable, "-m", "mtls_hf", "serve", "--model", parser_model, "--port", "0", "--workers", "2"]

    def answers(own, number):
        text = " ".join([TEXT[: 19 + number]] * (1 + 3 * number))
        return process(own, text, **EVERYTHING), annotate(own, [text, TEXT])

    expected = [answers(server, number) for number in range(16)]
    assert {status for pair in expected for status, _ in pair} == {200}
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as running, ThreadPoolExecutor(8) as clients:
        try:
            started = SimpleNamespace(port=int(re.search(r"//127\.0\.0\.1:(\d+)/", running.stderr.readline())[1]))
            for own in server, started:
                assert list(clients.map(answers, [own] * 16, range(16))) == expected
            assert process(started, "a", input="xml")[0] == 400
            children = running.children()
            assert len(children) == 2
            children[0].kill()
            assert [annotate(started, [TEXT])[0] for _ in range(2)] in ([200, 200], [503, 200])
            children += running.children()
        finally:
            running.send_signal(signal.SIGINT)
        # `asyncio` may remark on the worker that was killed above.
        assert (re.sub("Unknown child process .*\n", "", running.stderr.read()), running.wait(60)) == ("", 0)
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in children if one.is_running())


def test_the_command_refuses_bad_options(cli, server, parser_model):
    assert "is in use" in refusal(cli("serve", "--model", parser_model, "--port", server.port))
    assert "--workers must be 1 or more" in refusal(cli("serve", "--workers", 0))
    assert "one language" in refusal(cli("serve", "--model", parser_model, "--language", "fr"))
