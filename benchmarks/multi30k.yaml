# The runs behind docs/results.md. They need no GPU, and a quarter of the photographs.
format_version: 1
out: runs/multi30k
results: benchmarks/results/multi30k.csv
meteor: true
shuffles: 3
lta:
  de: $MMT_DATA/mlt/ENDE_MLTD_full.txt
  fr: $MMT_DATA/mlt/ENFR_MLTD_full.txt
data:
  pretrained:
    prepare:
      multi30k: $MMT_DATA/multi30k
      pretrained: google-t5/t5-base
  photos:
    prepare:
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      images: &images [$MMT_DATA/flickr30k_images, $MMT_DATA/flickr30k_test_2016]
      only-with-images: true
      min-count: 2
    vectors: en_core_web_lg
    extract: &siglip {backbone: google/siglip2-base-patch16-224, region-mode: roi}
  photos_pretrained:
    prepare:
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      images: *images
      only-with-images: true
      pretrained: google-t5/t5-base
    extract: *siglip
  photos_subwords:
    prepare:
      multi30k: $MMT_DATA/multi30k
      images: *images
      only-with-images: true
      bpe: 4000
    extract: *siglip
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
  - data: pretrained
    recipe: finetune_quick
    systems: [text_only]
    langs: [de, fr]
  - data: pretrained
    recipe: finetune
    systems: [text_only]
    langs: [de]
  - data: photos_pretrained
    recipe: finetune
    systems: [text_only, region_gate]
    langs: [de]
  - data: photos
    systems:
      [text_only, coattention, sup_coattention, subregion, text_only_hiding, region_gate,
       explicit_proj, links_off]
    langs: [de]
  - data: photos_subwords
    recipe: tiny
    systems: [text_only, gated_fusion]
    langs: [de]
  - data: full
    systems: [text_only, explicit_proj]
    langs: [de, fr, cs]
  - data: full
    systems: [explicit_conc, links_off, category_from_word]
    langs: [de]
  - data: subwords
    recipe: tiny
    systems: [text_only]
    langs: [de]
