#!/usr/bin/env bash
# Draws the synthetic demo corpus in DIR/corpus and makes DIR/data-bin, which serves every system.
if [ $# -ne 1 ] || [[ $1 == -* ]]; then
  echo "usage: $0 DIR" >&2
  exit 2
fi
exec fairseq-mmt pipeline --data-only --out "$1"
