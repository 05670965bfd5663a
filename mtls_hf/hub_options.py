"""The keywords that say where and how to fetch a model's files."""

from typing import Any

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")
WEIGHT_OPTIONS = (*HUB_OPTIONS, "use_safetensors")


def for_any_file(options: dict[str, Any], names: tuple[str, ...] = HUB_OPTIONS) -> dict[str, Any]:
    """Without the options that only weights take, and those that say how to load them."""
    return {name: value for name, value in options.items() if name in names}
