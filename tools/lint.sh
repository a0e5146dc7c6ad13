#!/usr/bin/env bash
# Every linter, on all tracked code.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
# shellcheck source=tests/core/emulation/packages.sh
source "$root/tests/core/emulation/packages.sh"
cd "$root"

install_packages "${build_packages[@]}" "${test_packages[@]}" clang-format git shellcheck
# Version 22 skips system headers, which makes it over three times as fast as Debian 12's default.
install_packages "$(first_package clang-tidy-22 clang-tidy)"
install_conda_tools buf
make_venv venv-lint tools/requirements.txt

if git grep -n '#include "server/' -- client core proto; then
  echo "lint: only server/ may include the server's headers" >&2
  exit 1
fi
git ls-files -z '*.cc' '*.h' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
git grep -lzE '^(#!/usr/bin/env bash|# shellcheck shell=bash)' | xargs -0 shellcheck -x
(cd proto && buf lint)
build/venv-lint/bin/ruff check .
build/venv-lint/bin/ruff format --check .
git ls-files -z '*.py' ':!tests' ':!*_pb2.py' | xargs -0 build/venv-lint/bin/mypy

build_for_tests all halfpixel_bench
build/venv-lint/bin/python tools/tidy.py build/release
if [[ $(uname -m) != aarch64 ]]; then
  build_for_aarch64 halfpixel_kernels
  build/venv-lint/bin/python tools/tidy.py build/aarch64 core/engine/kernels/neon
fi
