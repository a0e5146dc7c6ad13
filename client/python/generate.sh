#!/usr/bin/env bash
# Usage: generate.sh [FOLDER]. Writes the package halfpixel.v1 from the .proto files, and
# halfpixel._keywords from the table of options.
#
# The output is committed, because pip sees only this folder. It comes from protoc 3.21, as Debian 12
# and 13 have it: a later one writes code that demands a protobuf as new as itself.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
out=$(realpath "${1:-$here/src}")
if [[ $(protoc --version) != "libprotoc 3.21."* ]]; then
  echo "generate.sh: needs protoc 3.21, not $(protoc --version)" >&2
  exit 3
fi
cd "$here/../../proto"
protoc --python_out="$out" --pyi_out="$out" halfpixel/v1/*.proto
protoc --plugin=protoc-gen-grpc="$(command -v grpc_python_plugin)" --grpc_out="$out" \
  halfpixel/v1/resizer.proto
python3 "$here/generate_keywords.py" >"$out/halfpixel/_keywords.py"
