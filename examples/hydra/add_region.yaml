# For fairseq-hydra-train. docs/research/extending.md has the command.
hydra:
  run:
    dir: .  # Or Hydra moves to a new folder, where no relative path is found.
  output_subdir: null

common:
  user_dir: examples/my_method
  log_format: simple
task:
  _name: multimodal_translation
  data: ???
model:
  _name: mmt_gru_add_region
criterion:
  _name: grounded_cross_entropy
  label_smoothing: 0.1
optimizer:
  _name: torch_adam
lr_scheduler:
  _name: fixed
optimization:
  lr: [0.002]
  clip_norm: 1
  max_epoch: 8
dataset:
  batch_size: 64
  num_workers: 0
checkpoint:
  save_dir: ???
  no_epoch_checkpoints: true
