"""Experiments, evaluation, metrics and human studies."""
