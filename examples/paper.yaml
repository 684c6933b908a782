# The whole grid of Specia et al. 2021: nine systems, three languages, three seeds.
# It needs a GPU, all photographs, fastText's cc.en.300.bin and MLT's lists in $MMT_DATA.
format_version: 1
out: runs/paper
select_by: meteor
meteor: true
lta:
  de: $MMT_DATA/mlt/ENDE_MLTD_full.txt
  fr: $MMT_DATA/mlt/ENFR_MLTD_full.txt
  cs: runs/ENCS_LTA.txt  # python benchmarks/czech_lta.py $MMT_DATA/multi30k
data:
  full:
    prepare:
      multi30k: $MMT_DATA/multi30k
      entities: $MMT_DATA/flickr30k_entities/annotations.zip
      images: $MMT_DATA/flickr30k_images
      allow-missing-images: true  # those of test 2017, test 2018 and COCO
    vectors: $MMT_DATA/cc.en.300.bin
    extract: {backbone: resnet152.tv_in1k, splits: [train, valid, test]}
    # The paper's linker, with DETR for its detector. "phrases" finds about twice as many boxes.
    detect: {linker: labels, splits: [train, valid, test]}
runs:
  - data: full
    recipe: paper
    systems:
      [text_only, subregion, coattention, sup_coattention, explicit_proj, explicit_conc, explicit_cca]
    langs: [de, fr, cs]
    seeds: [1, 2, 3]
  - data: full
    recipe: paper
    links: auto
    systems: [explicit_proj, explicit_conc]
    langs: [de, fr, cs]
    seeds: [1, 2, 3]
