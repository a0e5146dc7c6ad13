#!/usr/bin/env bash
# In a clean copy of the project: the README's first command, then the same through a server.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

fail() {
  echo "check: $*" >&2
  exit 1
}

./run resize examples -o out --fit 256x256
./run build
PATH=$PWD/build/release/bin:$PATH

halfpixel-server --listen unix:socket --metrics-listen off 2>server.log &
server=$!
trap 'kill "$server"' EXIT
for _ in {1..300}; do
  ! grep -q '"message":"ready"' server.log || break
  sleep 0.1
done
halfpixel resize examples -o served --fit 256x256 --server unix:socket || fail "$(cat server.log)"

for input in examples/*; do
  name=${input##*/}
  cmp "out/$name" "served/$name"
  report=$(halfpixel explain "out/$name" --json | tr -d ' \n')
  [[ $report =~ \"output_shape\":\[([0-9]+),([0-9]+) ]] || fail "out/$name has no shape: $report"
  longer=$((BASH_REMATCH[1] > BASH_REMATCH[2] ? BASH_REMATCH[1] : BASH_REMATCH[2]))
  ((longer == 256)) || fail "the longer side of out/$name is $longer"
done

# Only libjpeg-turbo 3 reads lossless JPEG. Either way the server must survive it.
if [[ ! -f lossless.jpg ]]; then
  echo "check: skipped lossless.jpg, which is in the test data"
elif answer=$(halfpixel resize lossless.jpg -o lossless.png --allow-truncated \
  --server unix:socket 2>&1); then
  echo "check: lossless.jpg was decoded"
else
  [[ ${answer//lossless.jpg/} == *[Ll]ossless* ]] || fail "lossless.jpg: $answer"
  echo "check: lossless.jpg was refused by name"
fi

trap - EXIT
kill "$server"
wait "$server" || fail "the server ended with status $?: $(cat server.log)"
! grep -v '^{"time":' server.log || fail "the lines above are in the log, and are not JSON"
