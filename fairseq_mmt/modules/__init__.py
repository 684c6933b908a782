"""The equations of Specia et al. 2021 as torch modules. Nothing here knows fairseq."""
