"""The ONNX packages, which do not exist for every Python."""

from importlib.util import find_spec

from mtls_hf.errors import MTLSError

RUNTIME_PACKAGES = ("onnxruntime",)
EXPORT_PACKAGES = (*RUNTIME_PACKAGES, "onnx", "onnxscript")


def has_onnx(packages: tuple[str, ...] = EXPORT_PACKAGES) -> bool:
    return all(map(find_spec, packages))


def check_onnx_is_installed(packages: tuple[str, ...]) -> None:
    if not has_onnx(packages):
        raise MTLSError(f"this needs ONNX Runtime. If it exists for your Python: pip install {' '.join(packages)}")
