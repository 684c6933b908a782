#!/usr/bin/env bash
# From a clone of Multi30K to a data-bin. Run again, it does only what is missing.
set -euo pipefail

usage() {
  cat <<USAGE
usage: $0 --multi30k DIR --lang de|fr|cs --destdir DIR [options]
  --entities ZIP_OR_DIR   Flickr30K Entities, for links
  --vectors SOURCE        word vectors, for the explicit models; with regions, their CCA too
  --images DIR            the photographs; may be repeated
  --only-with-images, --allow-missing-images   when some photographs are missing
  --features KIND         regions, grid, pooled or patches; may be repeated
  --backbone NAME, --region-mode crop|roi, --autocast auto|bf16|off, --cache DIR   as for extract
  --min-count N (default 2), --bpe MERGES      as for prepare
USAGE
}

case " $* " in *" -h "* | *" --help "*) usage && exit ;; esac
for flag in --multi30k --lang --destdir; do
  [[ " $* " == *" $flag "* ]] || { usage >&2 && exit 2; }
done
exec fairseq-mmt pipeline --data-only "$@"
