"""`python -m mtls_hf`, which `accelerate launch -m mtls_hf` needs."""

from mtls_hf.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
