#!/usr/bin/env bash
# Keeps README.md true. Its `c` block must be examples/singleton.c, and must compile. Its `sh` blocks
# run, in order, in one shell at the top of the checkout; commands that are only shown, such as those
# for several devices, go in `text` blocks.
set -euo pipefail
cd "$(dirname "$0")/../.."

blocks() {
    awk -v opening="\`\`\`$1" '/^```/ {inside = ($0 == opening); next} inside' README.md
}

blocks c | diff - examples/singleton.c
blocks c | cc -std=c11 -Wall -Wextra -Werror -Ilib/include -fsyntax-only -x c -

# The tests are a stage of their own, and need not run twice.
commands=$(blocks sh)
grep -q '^scripts/demo\b' <<<"$commands"
grep -q '^scripts/test\b' <<<"$commands"
timeout 600 bash -euxo pipefail -c "$(grep -v '^scripts/test\b' <<<"$commands")"
