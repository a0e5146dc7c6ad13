#!/usr/bin/env bash
# ./run test-systems [debian13|conda-forge]: builds a clean copy of the project on other systems,
# and runs check.sh there. Each takes some ten minutes at first; debian13 needs root.
# The systems and their compiler caches are kept in HALFPIXEL_SYSTEMS, or in build/systems.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
systems=$(realpath -m "${HALFPIXEL_SYSTEMS:-$root/build/systems}")
test_data=${HALFPIXEL_TEST_DATA:-$root/../shared}

# copy_project FOLDER: the working tree without what git ignores, and the test file if it is here.
copy_project() {
  rm -rf "$1"
  mkdir -p "$1"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --files-from - --ignore-failed-read -c | tar -C "$1" -x
  [[ ! -f $test_data/reported/lossless.jpg ]] || cp "$test_data/reported/lossless.jpg" "$1"
}

# A bare system, in which ./run installs all that it needs.
debian13() {
  local system=$systems/debian13
  if [[ ! -f $system/etc/debian_version || -d $system/debootstrap ]]; then
    install_packages debootstrap
    mkdir -p "$system"
    # In a mount namespace, here and below, so that nothing stays mounted in the folder.
    unshare --mount debootstrap --variant=minbase trixie "$system"
  fi
  copy_project "$system/src"
  # shellcheck disable=SC2016
  unshare --mount sh -ec 'mount -t proc proc "$1/proc"; exec chroot "$@"' - "$system" \
    env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin /src/tests/systems/check.sh
}

# This system, with the newest releases of the libraries that change most. libtiff links libjpeg.
conda-forge() {
  local system=$systems/conda-forge verb=update
  local packages=(libgrpc libprotobuf libjpeg-turbo libtiff)
  [[ -d $system/env/conda-meta ]] || verb=create
  micromamba "$verb" -q -y -p "$system/env" -c conda-forge "${packages[@]}"
  micromamba list -p "$system/env" | grep -wF "${packages[@]/#/-e}"
  copy_project "$system/src"
  # The libraries need their own libstdc++, which is newer than the compiler's.
  CMAKE_PREFIX_PATH=$system/env LDFLAGS="-L$system/env/lib -Wl,-rpath,$system/env/lib" \
    CCACHE_DIR=$system/ccache "$system/src/tests/systems/check.sh"
  local library
  for library in libgrpc++ libprotobuf libjpeg; do
    [[ $(ldd "$system/src/build/release/bin/halfpixel-server") == *"$system/env/lib/$library."* ]] ||
      { echo "run test-systems: the server does not use conda-forge's $library" >&2 && exit 1; }
  done
}

(($#)) || set -- debian13 conda-forge
for name in "$@"; do
  case $name in
    debian13 | conda-forge) "$name" ;;
    *) echo "run test-systems: $name is neither debian13 nor conda-forge" >&2 && exit 2 ;;
  esac
  echo "run test-systems: $name passed"
done
