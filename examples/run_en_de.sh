#!/usr/bin/env bash
# English to German, from the install to the scores. --help lists the options.
lang=de
source "$(dirname "${BASH_SOURCE[0]}")/_run.sh"
