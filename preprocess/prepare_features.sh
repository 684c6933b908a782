#!/usr/bin/env bash
# Extracts what the paper's systems read of the photographs: each box, and the picture's grid.
if [ $# -lt 1 ] || [[ $1 == -* ]]; then
  echo "usage: $0 DATA_BIN [flags of fairseq-mmt extract, like --backbone NAME]" >&2
  exit 2
fi
exec fairseq-mmt extract "$1" --features regions grid "${@:2}"
