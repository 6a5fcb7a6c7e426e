#!/usr/bin/env bash
# Runs a kernel and the command with the cudapy of the first `python` on PATH. Needs no GPU.
set -euo pipefail

example=$(cd "$(dirname "$0")/../examples" && pwd)/saxpy.py
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

CUDAPY_DEVICE=cpu CUDAPY_CACHE_DIR=$work/cache python "$example"
"$(dirname "$(command -v python)")/cudapy-translate" "$example" -o saxpy.cu
grep -q launch_saxpy saxpy.cu
echo "cudapy-translate wrote launch_saxpy"
