# The whole job for English to $lang: install, data-bin, training, translation, scores.
# The run_en_*.sh scripts set lang and source this file.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/preprocess/_steps.sh"

usage() {
  cat <<USAGE
usage: $0 [options] [-- flags of fairseq-train]
With no --multi30k, it runs on a synthetic English-German demo corpus.
  --multi30k DIR       a clone of Multi30K
  --system NAME        text_only, subregion, coattention, sup_coattention, explicit_conc,
                       explicit_proj, explicit_cca, links_off, category_from_word, and the others
                       of fairseq-mmt run --help; may be repeated, and the first is the baseline
  --recipe NAME        fast (the default), paper, or tiny for a Transformer on subwords
  --seed N
  --out DIR            default: runs/demo or runs/en-$lang in the checkout
and, as for preprocess/prepare_multi30k.sh: --entities, --vectors, --images, --only-with-images,
--allow-missing-images, --backbone, --region-mode, --autocast, --min-count
USAGE
}

multi30k="" recipe="" seed=1 out="" train_flags="" systems=() data=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    --) shift && train_flags=$(printf '%q ' "$@") && break ;;
    --only-with-images | --allow-missing-images) data+=("$1") && shift && continue ;;
  esac
  [ $# -ge 2 ] || fail "$1 is no option, or lacks its value. See $0 --help."
  case $1 in
    --multi30k) multi30k=$2 ;;
    --system) systems+=("$2") ;;
    --recipe) recipe=$2 ;;
    --seed) seed=$2 ;;
    --out) out=$2 ;;
    --entities | --vectors | --images | --backbone | --region-mode | --autocast | --min-count)
      data+=("$1" "$2")
      ;;
    *) fail "$1 is no option. See $0 --help." ;;
  esac
  shift 2
done
if [ -z "$multi30k" ]; then
  [ "$lang" = de ] || fail "the demo corpus is German. Give --multi30k DIR."
  [ ${#data[@]} -eq 0 ] || fail "${data[0]} is for real data. Give --multi30k DIR too."
fi

bash "$root/install.sh"
export PATH=${VENV:-$root/.venv}/bin:$PATH
runs=$root/runs
[ "$PWD" != "$root" ] || runs=runs

if [ -z "$multi30k" ]; then
  out=${out:-$runs/demo} recipe=${recipe:-demo}
  [ ${#systems[@]} -gt 0 ] || systems=(text_only sup_coattention explicit_proj)
  bash "$root/preprocess/prepare_demo.sh" "$out"
  score=(--lta "$out/corpus/test.lta" --examples 4)
else
  out=${out:-$runs/en-$lang} recipe=${recipe:-fast}
  [ ${#systems[@]} -gt 0 ] || systems=(text_only)
  [ "$recipe" != tiny ] || data+=(--bpe 10000)
  needs=$(python -m fairseq_mmt.experiments.systems "${systems[@]}")
  for need in $needs; do
    case $need in
      regions | grid | pooled) data+=(--features "$need") ;;
      vectors) [[ " ${data[*]-} " == *" --vectors "* ]] ||
        fail "this system needs word vectors. Give --vectors a fastText file or en_core_web_lg." ;;
    esac
  done
  bash "$root/preprocess/prepare_multi30k.sh" --multi30k "$multi30k" --lang "$lang" \
    --destdir "$out/data-bin" --cache "$runs/features" ${data[@]+"${data[@]}"}
  score=(--confidence)
fi

for system in "${systems[@]}"; do
  folder=$out/$system-$recipe-seed$seed
  fairseq-mmt run "$out/data-bin" --system "$system" --recipe "$recipe" --seed "$seed" \
    --out "$folder" --train-flags="$train_flags"
  score+=(--system "$system" "$folder/test.$lang")
done
[ ${#systems[@]} -eq 1 ] || score+=(--baseline "${systems[0]}")
show fairseq-mmt score --data "$out/data-bin" --split test "${score[@]}"
[ -n "$multi30k" ] || echo "The demo corpus is synthetic. Its pictures are in $out/corpus/images."
