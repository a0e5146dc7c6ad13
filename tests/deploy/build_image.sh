#!/usr/bin/env bash
# Builds deploy/Dockerfile as halfpixel:test, with no container engine and no registry: the base is
# made by debootstrap. It needs root. Arguments go to `buildah bud`.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
base=localhost/halfpixel-base:bookworm

if ! buildah inspect --type image "$base" >/dev/null 2>&1; then
  container=$(buildah from scratch)
  trap 'buildah rm "$container"' EXIT
  folder=$(buildah mount "$container")
  # In a mount namespace, so that a failure leaves no /proc mounted in the folder.
  unshare --mount debootstrap --variant=minbase bookworm "$folder"
  rm -f "$folder"/var/cache/apt/archives/*.deb
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit --quiet "$container" "$base"
fi

buildah bud --isolation chroot --pull-never --build-arg "BASE=$base" \
  --file "$root/deploy/Dockerfile" --tag halfpixel:test "$@" "$root"
