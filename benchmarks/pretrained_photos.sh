#!/usr/bin/env bash
# Fine-tunes t5-base with and without RegionGate on the photographs in $MMT_DATA, and compares the
# two on test 2016, on CoMMuTE and with one noun hidden. Run again, it goes on where it stopped.
set -euo pipefail
out=runs/multi30k/photos_pretrained-de
data=$out/data-bin
cache=(--cache runs/multi30k/cache)

if [ ! -d $data ]; then
  fairseq-mmt prepare --multi30k "$MMT_DATA/multi30k" -s en -t de --destdir $data \
    --entities "$MMT_DATA/flickr30k_entities/annotations.zip" --pretrained google-t5/t5-base \
    --images "$MMT_DATA/flickr30k_images" "$MMT_DATA/flickr30k_test_2016" --only-with-images
fi
fairseq-mmt extract $data --backbone google/siglip2-base-patch16-224 --region-mode roi \
  --splits train valid test "${cache[@]}"
for system in region_gate text_only; do
  fairseq-mmt run $data --system $system --recipe finetune --out $out/$system
done

fairseq-mmt add-split $data --commute "$MMT_DATA/commute_pictures/en-de" "${cache[@]}"
fairseq-mmt evaluate $data $out/text_only $out/region_gate --shuffles 1 --format markdown \
  --lta "$MMT_DATA/mlt/ENDE_MLTD_full.txt"
seq 50 >$out/first-lines.txt
for system in region_gate text_only; do
  fairseq-mmt probe masked $data $out/$system --one-at-a-time --subset $out/first-lines.txt
done
