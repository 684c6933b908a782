#!/usr/bin/env bash
# Draws the synthetic demo corpus in DIR/corpus and makes DIR/data-bin, which serves every system.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/_steps.sh"
if [ $# -ne 1 ] || [[ $1 == -* ]]; then
  echo "usage: $0 DIR" >&2
  exit 2
fi
corpus=$1/corpus destdir=$1/data-bin vectors=$1/vectors.bin

[ -d "$corpus" ] || show fairseq-mmt demo "$corpus"
prepare_once "$destdir" "$(checksum "$corpus")" -s en -t de --trainpref "$corpus/train" \
  --validpref "$corpus/valid" --testpref "$corpus/test" --commute "$corpus/commute" \
  --images "$corpus/images" --tokenize
# fastText's vectors differ from run to run, and new ones would outdate every checkpoint.
[ -f "$vectors" ] || show fairseq-mmt train-vectors "$destdir" "$vectors" --dim 32
show fairseq-mmt vectors "$destdir" "$vectors"
show fairseq-mmt extract "$destdir" --backbone builtin --features regions grid pooled
show fairseq-mmt cca "$destdir"
