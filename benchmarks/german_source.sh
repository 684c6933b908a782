#!/usr/bin/env bash
# German to English with a region model, whose links are all automatic. It takes the first N
# photographs of $MMT_DATA (default: 150), and scores what it trained on: it only shows the steps.
set -euo pipefail
out=runs/german-source
data=$out/data-bin
mkdir -p $out/images
find "$MMT_DATA/flickr30k_images" -name '*.jpg' | LC_ALL=C sort | sed -n "1,${1:-150}p" |
  xargs -I{} ln -sf {} $out/images

fairseq-mmt prepare --multi30k "$MMT_DATA/multi30k" -s de -t en --destdir $data --update \
  --images $out/images --only-with-images
fairseq-mmt detect $data
fairseq-mmt extract $data --link-set auto --backbone resnet50.a1_in1k --region-mode roi
fairseq-mmt inspect $data --link-set auto --split train
fairseq-mmt run $data --link-set auto --system region_gate --recipe demo --out $out/region_gate \
  --splits train --train-flags='--max-epoch 30 --valid-subset train'
fairseq-mmt evaluate $data $out/region_gate --splits train --shuffles 1
