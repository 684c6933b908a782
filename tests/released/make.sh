#!/usr/bin/env bash
# Stores what this release writes, from the synthetic demo corpus, in a new folder beside this
# script: make.sh v2. Folders of earlier releases are never made again.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
target=$here/$1
mkdir "$target"
cd "$(mktemp -d)"
ln -s "$here/../../fairseq_mmt" fairseq_mmt
plugin=(data-bin --user-dir fairseq_mmt --task multimodal_translation --num-workers 0 --cpu)

fairseq-mmt demo corpus --train-size 40 --valid-size 3 --test-size 1
fairseq-mmt prepare -s en -t de --trainpref corpus/train --validpref corpus/valid --tokenize \
  --destdir data-bin
fairseq-mmt train-vectors data-bin vectors.bin --dim 8
fairseq-mmt vectors data-bin vectors.bin
fairseq-mmt extract data-bin --backbone builtin --images corpus/images
fairseq-mmt cca data-bin
for arch in "mmt_gru_explicit_cca --encoder-hidden-size 8 --decoder-hidden-size 8 --decoder-embed-dim 8" \
  "mmt_transformer_coattention --encoder-ffn-embed-dim 8 --decoder-layers 1 --region-embed-dim 8 --coattention-dim 8"; do
  name=${arch%% *}
  fairseq-train "${plugin[@]}" --arch $arch --encoder-embed-dim 8 --encoder-layers 1 --lr 3e-2 \
    --criterion grounded_cross_entropy --optimizer torch_adam --batch-size 8 --max-epoch 10 \
    --disable-validation --no-epoch-checkpoints --save-dir "$name" >/dev/null
  cp "$name/checkpoint_last.pt" "$target/$name.pt"
  fairseq-generate "${plugin[@]}" --path "$name/checkpoint_last.pt" --gen-subset valid --beam 6 |
    grep ^D- | sort >"$target/$name.txt"
done
fairseq-mmt export data-bin mmt_gru_explicit_cca --output "$target/exported"
fairseq-mmt study direct corpus/valid.de --data data-bin --split valid --images corpus/images \
  --sentences 3 --out study
cp -r data-bin study/key.json corpus/valid.jsonl corpus/images/valid-?.png "$target"
# Simulated answers, in the form that the page saves.
python - "$target" <<'PYTHON'
import json, sys
key = json.load(open("study/key.json"))
saved = {name: key[name] for name in ("format_version", "study")}
saved |= {"rater": "rater-001", "copy": "simulated", "revision": 3}
saved["answers"] = {task: {"score": 20 * (task + 1)} for task in range(3)}
json.dump(saved, open(f"{sys.argv[1]}/answers.json", "w"))
PYTHON
python "$here/make_methods.py" "$target"
