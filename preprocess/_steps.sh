# Shared by the prepare scripts: source it. fairseq-mmt must be on the PATH.

show() {
  printf '$%s\n' "$(printf ' %q' "$@")"
  "$@"
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# checksum PATH...: of the names and contents of these files and folders.
checksum() {
  find -L "$@" -type f ! -path '*/.git/*' -print0 | LC_ALL=C sort -z | xargs -0 cksum | cksum
}

# prepare_once DESTDIR STATE ARGUMENT...: runs prepare, unless DESTDIR was made from the same
# arguments and the same STATE. The later steps know by themselves what is done.
prepare_once() {
  local destdir=${1%/} state=$2
  shift 2
  local stamp=$destdir/mmt/prepared-from.txt
  if [ -f "$stamp" ]; then
    if [ "$(cat "$stamp")" = "$* $state" ]; then
      echo "$destdir is prepared already"
      return
    fi
    echo "the corpus or the settings changed, so $destdir is prepared again"
    set -- "$@" --overwrite
  fi
  show fairseq-mmt prepare --destdir "$destdir" "$@"
  printf '%s %s\n' "${*}" "$state" | sed 's/ --overwrite / /' >"$stamp"
}
