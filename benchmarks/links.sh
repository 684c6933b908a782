#!/usr/bin/env bash
# Scores both linkers against Entities on the val photographs in $MMT_DATA, and chooses their
# thresholds there. Run again, it takes the detections from its cache.
set -euo pipefail
data=runs/links
[ -d $data ] || fairseq-mmt prepare --multi30k "$MMT_DATA/multi30k" -s en -t de --destdir $data \
  --entities "$MMT_DATA/flickr30k_entities/annotations.zip" \
  --images "$MMT_DATA/flickr30k_images" --only-with-images

for linker in "--linker labels" "--linker phrases" \
  "--linker labels --detector google/owlvit-base-patch32 --labels $MMT_DATA/open_images_labels.txt"; do
  for phrases in "--true-phrases --threshold 0" "--tune-threshold"; do
    echo "== $linker $phrases"
    fairseq-mmt detect $data --splits valid --vectors en_core_web_lg $linker $phrases
    fairseq-mmt score-links $data
  done
done
