#!/usr/bin/env bash
# Makes a data-bin of CORPUS/train.SRC and .TGT, and of valid and test where they exist.
set -euo pipefail
if [ $# -lt 4 ] || [[ $1 == -* ]]; then
  echo "usage: $0 DATA_BIN CORPUS SRC TGT [flags of fairseq-preprocess]" >&2
  exit 2
fi
databin=$1 corpus=$2 source=$3 target=$4
shift 4

for lang in "$source" "$target"; do
  if [ ! -f "$corpus/train.$lang" ]; then
    echo "error: $corpus has no train.$lang. It needs tokenised text, with one sentence a line." >&2
    exit 1
  fi
done
prefixes=()
for split in train valid test; do
  [ ! -f "$corpus/$split.$source" ] || prefixes+=("--${split}pref" "$corpus/$split")
done
exec fairseq-preprocess -s "$source" -t "$target" "${prefixes[@]}" --destdir "$databin" "$@"
