#!/usr/bin/env bash
# English to French, from the install to the scores. --help lists the options.
lang=fr
source "$(dirname "${BASH_SOURCE[0]}")/_run.sh"
