"""Trains on the accepted sentences in the background, orders the open sentences by the new model, and scores it."""

import glob
import logging
import shutil
import threading
import zlib
from contextlib import suppress
from importlib import import_module
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mtls_hf.commands.correct.advice import Adviser
from mtls_hf.commands.correct.desk import Desk, entries_of, parsed
from mtls_hf.commands.correct.states import State, has_gold
from mtls_hf.commands.suggest.selection import choose_sentences
from mtls_hf.commands.suggest.suggestion import doubts_about
from mtls_hf.data import read_labelled
from mtls_hf.data.entry import Entry
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.scoring import field_scores
from mtls_hf.files import PathLike
from mtls_hf.tagger.tagging import Tagger

logger = logging.getLogger(__name__)

ORIGIN = "a model learned from this file"
_SIGN = "learned-in-correct.txt"  # only a folder that has it is ever replaced
_HELD_BACK_SHARE, _MOST_HELD_BACK = 5, 100  # one in five
_QUICK_STEPS, _WORDS_FOR_MORE_STEPS = 250, 2000
_SHARE_OF_STEPS_TO_SCORE = 0.6
_RANKED, _WORDS_TO_RANK, _WORDS_TO_RANK_WITH_BACKBONE = 200, 20_000, 8000
_SECONDS_TO_STOP = 10


class _StoppedError(Exception):
    pass


def learned_folder(file: Path) -> Path:
    return file.with_name(f"{file.stem}-model")


def is_learned(folder: Path) -> bool:
    return (folder / _SIGN).is_file()


class Learner:
    """Each round starts afresh from `model`, or else as `finetune` does, so that no sentence is learned twice."""

    def __init__(self, desk: Desk, model: PathLike | None, fast: bool) -> None:
        self.desk, self.folder = desk, learned_folder(desk.file.path)
        is_own = model is not None and Path(model).resolve() == self.folder and is_learned(self.folder)
        self._is_quick = fast or bool(model is not None and desk.adviser and desk.adviser.tagger.network.is_small)
        self._start: dict[str, Any] = {"fast": self._is_quick} if model is None or is_own else {"model": model}
        self._thread: threading.Thread | None = None
        self._importer = threading.Thread(target=import_module, args=["mtls_hf.commands.finetune"], daemon=True)
        self._must_stop = threading.Event()
        self._report: dict[str, Any] = {"round": 0, "stage": "", "share": None, "error": "", "scores": {}}

    @property
    def report(self) -> dict[str, Any]:
        return self._report | {"folder": self.folder.name}

    def warm_up(self) -> None:
        """PyTorch takes seconds to load, which can pass while the user works."""
        if self._importer.ident is None:
            self._importer.start()

    def start(self) -> None:
        if self._report["stage"]:
            return
        if self.folder.exists() and not is_learned(self.folder):
            raise MTLSError(f"The model would go into {self.folder.name}, which holds something else. Rename that.")
        if not any(entries_of(chunks := self.desk.file.chunks, self._has_gold)):
            raise MTLSError("There is nothing to learn from yet. Accept a few sentences first.")
        self.warm_up()
        self._must_stop.clear()
        self._report |= {"stage": "Preparing", "error": ""}
        self._thread = threading.Thread(target=self._run, args=[chunks], daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._must_stop.set()

    def close(self) -> None:
        self.stop()
        for thread in (self._importer, self._thread):
            if thread and thread.is_alive():
                thread.join(_SECONDS_TO_STOP)

    def _has_gold(self, entry: Entry) -> bool:
        return has_gold(entry, self.desk.fields)

    def _run(self, chunks: list[bytes]) -> None:
        try:
            self._importer.join()
            self._learn(list(entries_of(chunks, self._has_gold)))
        except _StoppedError:
            logger.info("Learning was stopped.")
        except Exception as error:  # the page must hear of it, whatever it is
            logger.warning("Learning failed: %s", error, exc_info=not isinstance(error, (MTLSError, OSError)))
            self._report["error"] = f"Learning failed: {error}"
        finally:
            self._report |= {"stage": "", "share": None}

    def _learn(self, gold: list[Entry]) -> None:
        prefix = f".{self.folder.name}.learning-"
        for left in self.folder.parent.glob(f"{glob.escape(prefix)}*"):  # by a run that was killed
            shutil.rmtree(left, ignore_errors=True)
        with TemporaryDirectory(prefix=prefix, dir=self.folder.parent, ignore_cleanup_errors=True) as name:
            work = Path(name)
            options = self._options(_written(gold, work / "accepted.conllu"))
            steps = self._train("Learning", options | {"output": work / "new"})
            (work / "new" / _SIGN).write_text("`mtls-hf correct` replaces this folder each time that it learns.\n")
            if is_learned(self.folder):
                self.folder.rename(work / "old")
            shutil.move(work / "new", self.folder)
            self._hand_over(len(gold))
            # That model has seen every sentence, so only a second one can be scored.
            held, others = _parted(gold)
            if held:
                options = self._options(_written(others, work / "others.conllu"), _SHARE_OF_STEPS_TO_SCORE)
                self._train("Scoring", options | {"output": work / "scored"}, options.get("max_steps", steps))
                scores = _scores(Tagger.from_pretrained(work / "scored"), _written(held, work / "held.conllu"))
                self._report |= {"held": len(held), "scores": scores}

    def _options(self, train: Path, share_of_steps: float = 1) -> dict[str, Any]:
        sentences = read_labelled(train, fields=self.desk.fields)
        fields = [name for name in self.desk.fields if _has(sentences[0].fields, name)]
        options = self._start | {"train": train, "fields": fields}
        if self._is_quick:  # someone is waiting, and the last steps of a full run gain little
            words = sum(len(sentence.words) for sentence in sentences)
            options["max_steps"] = round(share_of_steps * _QUICK_STEPS * max(1, words / _WORDS_FOR_MORE_STEPS) ** 0.75)
        return options

    def _train(self, stage: str, options: dict[str, Any], steps: int = 0) -> int:
        """Its progress is shown as a share of `steps`, or else of the planned steps, which it returns."""
        from torch.optim.optimizer import register_optimizer_step_post_hook

        from mtls_hf.commands.finetune import finetune

        def after_step(*_: object) -> None:
            if threading.current_thread() is self._thread:
                self._report["share"] = min(1, next(taken) / steps)
                if self._must_stop.is_set():
                    raise _StoppedError

        self._report |= {"stage": stage, "share": None}
        steps, taken = steps or sum(one["steps"] for one in finetune(dry_run=True, **options)["stages"]), count(1)
        with register_optimizer_step_post_hook(after_step):
            finetune(**options)
        return steps

    def _hand_over(self, learned: int) -> None:
        self._report |= {"stage": "Choosing the next sentences", "share": None}
        adviser = Adviser(Tagger.from_pretrained(self.folder), ORIGIN, replaces_labels=True)
        best_first = self._ranked(adviser)
        with self.desk.lock:
            self.desk.adviser, self.desk.best_first = adviser, best_first
            self._report |= {"round": self._report["round"] + 1, "learned": learned, "held": 0, "scores": {}}

    def _ranked(self, adviser: Adviser) -> list[bytes]:
        """Of a long file, an even sample is ranked."""
        with self.desk.lock:
            chunks = [chunk for chunk in self.desk.file.chunks if self.desk.state(chunk) is State.OPEN]
        most = _WORDS_TO_RANK if adviser.tagger.network.is_small else _WORDS_TO_RANK_WITH_BACKBONE
        step = 1 + sum(chunk.count(b"\n") for chunk in chunks) // most
        chunks = chunks[self._report["round"] % step :: step]
        entries = [entry for entry in map(parsed, chunks) if entry]
        if not entries:
            return []
        adviser.split(entries)
        words = [entry.forms for entry in entries]
        heads = [head for name, head in adviser.heads.items() if name in self.desk.fields]
        doubts = [own.tolist() for own in doubts_about(adviser.tagger, words, heads)]
        return [chunks[at] for at in choose_sentences(words, doubts, _RANKED, lambda _: False)]


def _parted(gold: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Those to score on, and the others. By their text, so that they are much the same in every round."""
    texts = sorted({entry.text for entry in gold}, key=lambda text: zlib.crc32(text.encode()))
    held = {*texts[: min(len(texts) // _HELD_BACK_SHARE, _MOST_HELD_BACK)]}
    return [entry for entry in gold if entry.text in held], [entry for entry in gold if entry.text not in held]


def _has(columns: dict[str, list[str]], field: str) -> bool:
    return ("head" if field == "deps" else field) in columns


def _written(entries: list[Entry], path: Path) -> Path:
    texts = (str(Entry([line for line in one.comments if line.strip()], one.rows)) for one in entries)
    path.write_text("".join(texts), encoding="utf-8")
    return path


def _scores(tagger: Tagger, file: Path) -> dict[str, float]:
    with suppress(MTLSError):  # these few may lack all of its fields
        return field_scores(tagger, read_labelled(file, heads=tagger.heads))
    return {}
