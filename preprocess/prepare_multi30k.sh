#!/usr/bin/env bash
# From a clone of Multi30K to a data-bin. Run again, it does only what is missing.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/_steps.sh"

usage() {
  cat <<USAGE
usage: $0 --multi30k DIR --lang de|fr|cs --destdir DIR [options]
  --entities ZIP_OR_DIR   Flickr30K Entities, for links
  --vectors SOURCE        word vectors, for the explicit models; with regions, their CCA too
  --images DIR            the photographs; may be repeated
  --only-with-images, --allow-missing-images   when some photographs are missing
  --features KIND         regions, grid or pooled; may be repeated
  --backbone NAME, --region-mode crop|roi, --autocast auto|bf16|off, --cache DIR   as for extract
  --min-count N (default 2), --bpe MERGES      as for prepare
USAGE
}

multi30k="" lang="" destdir="" vectors="" min_count=2
prepare=() extract=() features=() contents=() photos=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    --only-with-images | --allow-missing-images) prepare+=("$1") && shift && continue ;;
  esac
  [ $# -ge 2 ] || fail "$1 is no option, or lacks its value. See $0 --help."
  case $1 in
    --multi30k) multi30k=$2 ;;
    --lang) lang=$2 ;;
    --destdir) destdir=$2 ;;
    --vectors) vectors=$2 ;;
    --min-count) min_count=$2 ;;
    --entities) prepare+=("$1" "$2") && contents+=("$2") ;;
    --images) prepare+=("$1" "$2") && photos+=("$2") ;;
    --bpe) prepare+=("$1" "$2") && min_count=1 ;;
    --features) features+=("$2") ;;
    --backbone | --region-mode | --autocast | --cache) extract+=("$1" "$2") ;;
    *) fail "$1 is no option. See $0 --help." ;;
  esac
  shift 2
done
[ -n "$multi30k" ] && [ -n "$lang" ] && [ -n "$destdir" ] || { usage >&2 && exit 2; }
for path in "$multi30k" ${contents[@]+"${contents[@]}"} ${photos[@]+"${photos[@]}"}; do
  [ -e "$path" ] || fail "$path does not exist. Check the path."
done

# Which photographs there are decides which sentences are kept. extract checks their contents.
state="$(checksum "$multi30k" ${contents[@]+"${contents[@]}"})"
[ ${#photos[@]} -eq 0 ] || state+=" $(LC_ALL=C ls "${photos[@]}" | cksum)"
prepare_once "$destdir" "$state" --multi30k "$multi30k" -s en -t "$lang" \
  --min-count "$min_count" ${prepare[@]+"${prepare[@]}"}
[ -z "$vectors" ] || show fairseq-mmt vectors "$destdir" "$vectors"
if [ ${#features[@]} -gt 0 ]; then
  show fairseq-mmt extract "$destdir" --features "${features[@]}" ${extract[@]+"${extract[@]}"}
  if [ -n "$vectors" ] && [[ " ${features[*]} " == *" regions "* ]]; then
    show fairseq-mmt cca "$destdir"
  fi
fi
