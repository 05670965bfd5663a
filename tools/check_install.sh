#!/usr/bin/env bash
# Installs the committed tree from a wheel and from a git URL, each into a clean environment outside the checkout,
# and trains and uses a tagger there. Run `make check-install`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HF_ASSETS_CACHE="$scratch/cache" # empty, so the reader must come from the package

git clone --quiet "$checkout" source
"$python" -m pip wheel --quiet --no-deps --wheel-dir wheel ./source
for _ in $(seq 16); do printf 'ⲡ\tDET\nⲛⲟⲩⲧⲉ\tNOUN\n\nⲁ\tAUX\nϥ\tPRON\nⲥⲱⲧⲙ\tVERB\n\n'; done >train.txt

for package in wheel/*.whl "git+file://$checkout"; do
    rm -rf environment tagger "$HF_ASSETS_CACHE"
    "$python" -m venv environment
    environment/bin/pip install --quiet --constraint "$checkout/constraints.txt" "$package"
    test -f environment/lib/python*/site-packages/mtls_hf/py.typed
    environment/bin/mtls-hf finetune --backbone bert-base-cased --layers 1 --train train.txt --output tagger
    test ! -e "$HF_ASSETS_CACHE/mtls_hf"
    grep -q "SIL OPEN FONT LICENSE" tagger/FONT_LICENSES.txt
    diff <(echo 'ⲡ ⲛⲟⲩⲧⲉ' | environment/bin/mtls-hf predict --model tagger) <(head -3 train.txt)
    rm -rf tagger
    environment/bin/mtls-hf finetune --fast --train train.txt --output tagger
    diff <(echo 'ⲡ ⲛⲟⲩⲧⲉ' | environment/bin/mtls-hf predict --model tagger) <(head -3 train.txt)
    environment/bin/mtls-hf predict --fast --sentence "The children were playing in the garden." | grep -qw child
    echo "ok: $package"
done
