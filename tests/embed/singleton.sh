#!/usr/bin/env bash
# singleton.sh PROGRAM: one of three nodes runs the singleton, and another takes over from it.
source "$(dirname "$0")/nodes.sh"

hosts() {
    (cd "$work" && grep -l 'runs here' ./*.log | cut -c 3) || true
}

has_hosts() {
    (($(hosts | wc -l) >= $1))
}

token() {
    sed -n '1s/.* token //p' "$work/$1.log"
}

for node in a b c; do
    start "$node" "$1"
done
await "the singleton" has_hosts 1
sleep 3 # time for a second instance to show
first=$(hosts)
[[ $first == ? ]] || fail "more than one node ran the singleton"

crash "$first"
await "a successor" has_hosts 2
second=$(hosts | grep -v "$first")
[[ $second == ? ]] || fail "more than one node took over"
(($(token "$second") > $(token "$first"))) || fail "the token did not rise"
