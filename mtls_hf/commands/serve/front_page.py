"""The page for pasted text, and the drawings that it asks for."""

from mtls_hf.commands.serve.models import AUTO, GUESS, TOKENIZER, Models
from mtls_hf.commands.serve.parameters import Call, read_parameters
from mtls_hf.commands.serve.udpipe import Job
from mtls_hf.data.surface import surface_of
from mtls_hf.errors import MTLSError
from mtls_hf.web.drawing import draw_sentence
from mtls_hf.web.templates import template

# A browser is slow to lay out more. The download has them all.
MAX_DRAWN_SENTENCES, MAX_DRAWN_WORDS = 100, 300


def front_page(models: Models, most_bytes: int) -> str:
    options = {AUTO: "Tell it from the text"} if models.default == AUTO else {}
    options |= {models.model_name(code): name for code, name in models.names.items()} | {GUESS: "Another: guess"}
    return template(__package__, "front.html").render(
        title=models.title, options=options if models.names else {}, default=models.default, most_bytes=most_bytes
    )


def view(models: Models, call: Call) -> dict[str, str]:
    job = Job(models, read_parameters(call) | {TOKENIZER: ""})
    parts, shown, sentences, words = [], [], 0, 0
    for conllu, document in job.conllu(job.tagger.heads):
        parts.append(conllu)
        for sentence in document:
            sentences, words, tokens = sentences + 1, words + len(sentence.words), sentence.tokens
            if sentences <= MAX_DRAWN_SENTENCES:
                is_drawn = len(sentence.words) <= MAX_DRAWN_WORDS
                drawing = draw_sentence(sentence, surface_of(document.text, tokens)) if is_drawn else None
                shown.append((document.text[tokens[0].start : tokens[-1].end], drawing))
    if not sentences:
        raise MTLSError("the text has no words. Type or paste some.")
    code = job.tagger.language
    html = template(__package__, "result.html").render(
        language=models.names[code] if code else None,
        is_guess=bool(models.names) and not code,
        shown=shown,
        sentences=sentences,
        words=words,
    )
    return {"html": html, "conllu": "".join(parts)}
