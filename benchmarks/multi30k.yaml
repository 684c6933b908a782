# The runs behind docs/research/results.md. They need no GPU, and a quarter of the photographs.
format_version: 1
out: runs/multi30k
results: benchmarks/results/multi30k.csv
meteor: true
shuffles: 3
lta:
  de: $MMT_DATA/mlt/ENDE_MLTD_full.txt
  fr: $MMT_DATA/mlt/ENFR_MLTD_full.txt
  cs: runs/ENCS_LTA.txt  # python benchmarks/czech_lta.py $MMT_DATA/multi30k
data:
  descriptions:
    prepare:
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      images: [$MMT_DATA/flickr30k_images, $MMT_DATA/flickr30k_test_2016]
      allow-missing-images: true
      bpe: 10000
    descriptions: $MMT_DATA/multi30k
    choices: $MMT_DATA/choices.jsonl
    vectors: en_core_web_lg
    extract: {backbone: google/siglip2-base-patch16-224, region-mode: roi, autocast: auto}
  pretrained:
    prepare:
      multi30k: $MMT_DATA/multi30k
      pretrained: google-t5/t5-base
  photos:
    prepare: &photographed
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      images: [$MMT_DATA/flickr30k_images, $MMT_DATA/flickr30k_test_2016]
      only-with-images: true
      min-count: 2
    vectors: en_core_web_lg
    extract: {backbone: resnet50.a1_in1k, region-mode: roi}
  photos_detected:
    prepare: *photographed
    vectors: en_core_web_lg
    detect: {linker: labels, autocast: auto}
  photos_siglip:
    prepare: *photographed
    extract: {backbone: google/siglip2-base-patch16-224, region-mode: roi}
  photos_subwords:
    prepare:
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      images: [$MMT_DATA/flickr30k_images, $MMT_DATA/flickr30k_test_2016]
      only-with-images: true
      bpe: 4000
    extract: {backbone: resnet50.a1_in1k}
  full:
    prepare:
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      min-count: 2
    vectors: en_core_web_lg
  subwords:
    prepare:
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      bpe: 10000
runs:
  - data: descriptions
    recipe: grounded
    systems: [text_only, word_choice]
    langs: [de]
    seeds: [1, 2, 3]
  - data: descriptions
    recipe: grounded
    systems:
      - gated_fusion
      - sup_coattention
      - explicit_proj
      - coattention
      - explicit_conc
      - explicit_cca
      - subregion
    langs: [de]
  - data: subwords
    recipe: muon
    systems: [text_only]
    langs: [de]
  - data: photos
    systems:
      [text_only, subregion, coattention, sup_coattention, explicit_conc, explicit_proj, explicit_cca]
    langs: [de, fr, cs]
  - data: photos_detected
    links: auto
    systems: [explicit_proj, explicit_conc]
    langs: [de, fr, cs]
  - data: photos
    systems: [imagination]
    langs: [de]
  - data: photos_siglip
    systems: [text_only_hiding, region_gate]
    langs: [de]
  - data: photos_subwords
    recipe: tiny
    systems: [text_only, gated_fusion]
    langs: [de]
    train_flags: {max-epoch: 32, batch-size: 64, lr: 0.003}
  - data: full
    systems: [text_only, explicit_proj, explicit_conc]
    langs: [de, fr, cs]
  - data: full
    systems: [links_off, category_from_word]
    langs: [de]
  - data: full
    recipe: paper
    select_by: meteor
    systems: [text_only, links_off, explicit_proj]
    langs: [cs]
    seeds: [1, 2, 3]
    train_flags: {autocast: auto}
  - data: subwords
    recipe: tiny
    systems: [text_only]
    langs: [de]
  - data: pretrained
    recipe: finetune_quick
    systems: [text_only]
    langs: [de, fr]
  - data: pretrained
    recipe: finetune
    systems: [text_only]
    langs: [de]
