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
  photos:
    prepare: &photos
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      min-count: 2
      images: $MMT_DATA/flickr30k_images
      only-with-images: true
    vectors: en_core_web_lg
    extract: {backbone: resnet50.a1_in1k, region-mode: roi, autocast: auto}
    detect: {linker: labels, autocast: auto}
  photos_dino:
    prepare: *photos
    extract: {backbone: facebook/dinov2-small, region-mode: roi, autocast: auto}
runs:
  - data: full
    systems: [text_only, explicit_proj]
    langs: [de, fr, cs]
  - data: full
    systems: [explicit_conc, links_off, category_from_word]
    langs: [de]
  - data: photos
    systems: [text_only, explicit_proj, links_off, sup_coattention, coattention, explicit_cca, subregion]
    langs: [de]
    seeds: [1, 2]
  - data: photos
    links: auto
    systems: [explicit_proj, explicit_conc]
    langs: [de]
    seeds: [1, 2]
  - data: subwords
    recipe: tiny
    systems: [text_only]
    langs: [de]
  - data: photos_dino
    systems: [text_only_hiding, region_gate]
    langs: [de]
