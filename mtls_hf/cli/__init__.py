"""The `mtls-hf` command. It only parses and prints: each subcommand is one call of the Python API."""

import gc
import logging
import os
import sys
from collections.abc import Sequence

from wrapt import register_post_import_hook

from mtls_hf.cli.arguments import build_parser
from mtls_hf.cli.interrupts import INTERRUPTED, MESSAGE, quiet_interrupts
from mtls_hf.cli.output import prepare_streams
from mtls_hf.commands.checks import check_command
from mtls_hf.errors import MTLSError, as_text

USER_ERROR = 2
BROKEN_PIPE = 141
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at the usual 700, looking for garbage takes an eighth of the time of parsing


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with quiet_interrupts():
            return _run(argv)
    except KeyboardInterrupt:
        print(MESSAGE, file=sys.stderr)
        return INTERRUPTED


def _run(argv: Sequence[str] | None) -> int:
    options = vars(build_parser().parse_args(argv))
    name, command = options.pop("command")
    from tqdm.contrib.logging import logging_redirect_tqdm  # here, so that --help need not wait for it

    prepare_streams()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    logger, handler = logging.getLogger("mtls_hf"), logging.StreamHandler()
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    logger.addHandler(handler)
    try:
        # A bar for every load and save would bury the training bar. Only some commands need `transformers` at all.
        register_post_import_hook(lambda module: module.logging.disable_progress_bar(), "transformers")
        check_command(name, options)
        with logging_redirect_tqdm([logger]):  # or a message would be glued to a progress bar
            command(**options)
        sys.stdout.flush()
    except MTLSError as error:
        print(f"mtls-hf: {as_text(str(error))}", file=sys.stderr)
        return USER_ERROR
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:  # such as a full disk
        print(f"mtls-hf: {as_text(str(error))}", file=sys.stderr)
        return USER_ERROR
    finally:
        logger.removeHandler(handler)
    return 0
