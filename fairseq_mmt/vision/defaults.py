"""The networks that are used when none is named. Importing this costs no torch."""

FEATURE_NETWORK = "resnet152.tv_in1k"
