#!/usr/bin/env bash
# Pillow-SIMD has Pillow's module name, so it gets a folder of its own. Run from the project's root.
set -euo pipefail

version=12.1.1.post0
folder=build/pillow-simd

[[ ! -d $folder/pillow_simd-$version.dist-info ]] || exit 0
if ! grep -qw avx2 /proc/cpuinfo; then
  echo "bench: leaving out Pillow-SIMD, since this processor lacks AVX2" >&2
  exit 0
fi
rm -rf "$folder"
# It is compiled here. A cached wheel might have been built without AVX2.
CC="cc -mavx2" build/venv-bench/bin/pip install -q --disable-pip-version-check --no-cache-dir \
  --no-deps --target "$folder" "pillow-simd==$version" >&2
