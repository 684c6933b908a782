#!/usr/bin/env bash
# Aligns a data-bin's words with boxes: attaches CORPUS/train.jsonl, and valid's and test's.
set -euo pipefail
if [ $# -lt 2 ] || [[ $1 == -* ]]; then
  echo "usage: $0 DATA_BIN CORPUS [flags of fairseq-mmt attach, like --images DIR]" >&2
  exit 2
fi
databin=$1 corpus=$2
shift 2

attached=0
for split in train valid test; do
  for links in "$corpus/$split.jsonl" "$corpus/$split.jsonl.gz"; do
    if [ -f "$links" ]; then
      fairseq-mmt attach "$databin" --split "$split" --links "$links" "$@"
      attached=1
      break
    fi
  done
done
if [ $attached = 0 ]; then
  echo "error: $corpus has no train.jsonl, valid.jsonl or test.jsonl. Check the path." >&2
  exit 1
fi
