import pytest

from mtls_hf.data.plain_text import Reading
from mtls_hf.errors import warn_once
from mtls_hf.render.font_archive import bundled_fonts


@pytest.fixture(autouse=True)
def _cheap_garbage_collection():
    """These tests train nothing, so they need no collection at all."""
    warn_once.cache_clear()


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Saves a file, unless it has no content, and gives its paragraphs."""
    monkeypatch.chdir(tmp_path)

    def paragraphs(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(Reading(**options).items(name, bundled_fonts().characters))

    return paragraphs


@pytest.fixture
def texts(read):
    return lambda *arguments, **options: [paragraph.text for paragraph in read(*arguments, **options)]
