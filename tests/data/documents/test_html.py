"""Web pages."""

import pytest


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<title>Boats</title><style>p{}</style><script>if(a<b)go()</script><p>Rain.", ["Boats", "Rain."]),
        (
            "<p>The <b>b</b>oat\n <a href=x>left</a>.<!-- no --><p>Har&shy;bour &amp; sea",
            ["The boat left.", "Harbour & sea"],
        ),
        ("<div>Take<ul><li>oars<li>rope</ul>along</div>", ["Take", "oars", "rope", "along"]),
        ('<title/><script src="a"/><script src="b"/>go()</script><p>Rain.', ["Rain."]),
        ("<table><tr><td>one<td>two</table>", ["one", "two"]),
        ("<p>Rain<br>\nwind<pre>a  b\nc</pre>", ["Rain\nwind", "a b\nc"]),
        ("<p><ruby>船<rp>(<rt>ふね<rp>)</ruby>が\n出た", ["船が出た"]),
        ("<p>It <del>sank</del><ins>left</ins><button>Go</button><template>no</template>", ["It left Go"]),
        pytest.param("<span>" * 3000 + "Rain.</body></html><p>Wind.", ["Rain.", "Wind."], id="unclosed"),
    ],
)
def test_the_text_of_a_page(texts, page, expected):
    assert texts("a.html", page) == expected


@pytest.mark.parametrize(
    "content",
    ["<p>лодка".encode(), "<p>лодка".encode("utf-16"), "<meta charset=windows-1251><p>лодка".encode("cp1251")],
)
def test_a_page_is_decoded_as_in_a_browser(texts, caplog, content):
    assert texts("a.htm", content) == ["лодка"]
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "message"), [(b"<p>caf\xe9", "names no encoding"), (b"<meta charset=utf-8>caf\xe9", "letters are lost")]
)
def test_a_doubtful_encoding_is_reported(read, caplog, content, message):
    read("a.html", content)
    assert message in caplog.text


def test_a_paragraph_knows_its_place(read):
    (paragraph,) = read("page.php", '<!DOCTYPE html>\n<main id="story">\n<h1>Rain</h1></main>')
    assert paragraph.place == {"file": "page.php", "paragraph": 1, "line": 3, "element": "h1", "id": "story"}
