#!/usr/bin/env bash
# Makes the Debian package and the Python wheel, in dist/.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
cd "$root"

install_packages "${build_packages[@]}" dpkg-dev file python3-venv
build release programs
build release halfpixel-load

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cpack --config build/release/CPackConfig.cmake -B "$work" >&2

# From a copy, since setuptools writes beside its sources and would pack what it left there before.
mkdir "$work/python"
cp -r client/python/{README.md,pyproject.toml,src} "$work/python"
/usr/bin/python3 -m venv "$work/venv"
"$work/venv/bin/pip" wheel -q --disable-pip-version-check --no-deps -w "$work" "$work/python" >&2

mkdir -p dist
rm -f dist/halfpixel_*.deb dist/halfpixel-*.whl
mv "$work"/*.deb "$work"/*.whl dist
ls dist/halfpixel*
