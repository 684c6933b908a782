#!/usr/bin/env bash
# Clones Multi30K and Flickr30K Entities into DIR. MULTI30K_URL and ENTITIES_URL name mirrors.
set -euo pipefail
if [ $# -ne 1 ] || [[ $1 == -* ]]; then
  echo "usage: $0 DIR" >&2
  exit 2
fi
folder=$1

# fetch URL NAME FILE: the clone gets its name only when it is whole and holds FILE.
fetch() {
  local url=$1 target=$folder/$2 partial=$folder/.partial-$2
  if [ -e "$target/$3" ]; then
    echo "$target is there already"
    return
  elif [ -e "$target" ]; then
    echo "error: $target exists, but has no $3. Move it away and run this again." >&2
    exit 1
  fi
  rm -rf "$partial"
  if ! GIT_TERMINAL_PROMPT=0 git clone --quiet --depth 1 -- "$url" "$partial" || [ ! -e "$partial/$3" ]; then
    rm -rf "$partial"
    echo "error: cannot get $3 from $url. Check the address and the connection." >&2
    exit 1
  fi
  mv "$partial" "$target"
  echo "cloned $target"
}

mkdir -p "$folder"
fetch "${MULTI30K_URL:-https://github.com/multi30k/dataset.git}" multi30k data/task1/image_splits
fetch "${ENTITIES_URL:-https://github.com/BryanPlummer/flickr30k_entities.git}" flickr30k_entities annotations.zip

cat <<MESSAGE

Both are for non-commercial research and education.
The photographs are not part of either. Request "Flickr 30k images" from their authors, through
the form linked at https://shannon.cs.illinois.edu/DenotationGraph/, and unpack them into
$folder/flickr30k_images. Text-only, ExplicitConc and ExplicitProj train without them.
MESSAGE
