#!/usr/bin/env bash
# English to Czech, from the install to the scores. --help lists the options.
lang=cs
source "$(dirname "${BASH_SOURCE[0]}")/_run.sh"
