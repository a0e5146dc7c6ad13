# Debian packages for an emulated machine. The caller sets $root and sources tools/setup.sh.
# shellcheck shell=bash disable=SC2154

# unpack_packages ARCHITECTURE FOLDER PACKAGE...: their files, into FOLDER. Nothing is installed,
# and apt gets lists of its own, so the host's packages and architectures stay as they are.
unpack_packages() {
  local architecture=$1 folder=$2 package names=()
  shift 2
  [[ $(cat "$folder/unpacked" 2>/dev/null) != "$*" ]] || return 0
  echo "run: unpacking $* for $architecture" >&2
  local state=$folder/apt
  local options=(
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State::Lists=$state" -o "Dir::Cache=$state" -o Dir::State::Status=/dev/null
    -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)"
  )
  rm -rf "$folder"
  mkdir -p "$state/partial"
  apt-get "${options[@]}" update -qq >&2
  for package in "$@"; do
    # A kernel's package only depends on the one that has the files.
    [[ $package != linux-image-* ]] ||
      package=$(apt-cache "${options[@]}" depends "$package" | awk '/Depends: linux-image/ {print $2}')
    names+=("$package")
  done
  (cd "$state" && apt-get "${options[@]}" download -qq "${names[@]}" >&2)
  for package in "$state"/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x -C "$folder" --exclude='*/modules/*'
  done
  rm -rf "$state"
  echo "$*" >"$folder/unpacked"
}

# build_for_aarch64 TARGET: cross-compiles it, in build/aarch64.
build_for_aarch64() {
  install_packages g++-aarch64-linux-gnu
  unpack_packages arm64 "$root/build/aarch64/packages" \
    libgtest-dev libtbb-dev libtbb12 libtbbbind-2-5 libtbbmalloc2
  build aarch64 "$1"
}
