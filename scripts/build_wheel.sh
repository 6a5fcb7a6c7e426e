#!/usr/bin/env bash
# Usage: build_wheel.sh [PYTHON]
# Builds a manylinux wheel for that Python, tries it in a clean environment, and puts it in dist/.
set -euo pipefail

python=${1:-python3}
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH

"$python" -m venv "$work/tools"
"$work/tools/bin/pip" install -q build 'auditwheel>=6.4' patchelf
# By way of the source distribution, which shows any file that it lacks, and leaves out what earlier builds left.
"$work/tools/bin/pyproject-build" --outdir "$work/built" "$root"
PATH=$work/tools/bin:$PATH auditwheel repair --wheel-dir "$work/tagged" "$work"/built/*.whl

"$python" -m venv "$work/clean"
"$work/clean/bin/pip" install -q "$work"/tagged/*.whl
PATH=$work/clean/bin:$PATH "$root/scripts/try_installation.sh"

mkdir -p "$root/dist"
cp "$work"/tagged/*.whl "$root/dist"
echo "Wrote $root/dist/$(basename "$work"/tagged/*.whl)"
