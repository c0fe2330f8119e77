#!/usr/bin/env bash
# worker_pool.sh PROGRAM: a client spreads the pool evenly, and the next client finds it again.
source "$(dirname "$0")/nodes.sh"

program=$1

# Runs c as a client until it leaves, and gives its exit status.
submit() {
    : >"$work/c.log"
    start c "timeout 90 $program" "$@"
    local client=${pid[c]}
    unset 'pid[c]'
    wait "$client"
}

expect() {
    local count
    count=$(grep -c "$2" "$work/c.log") || true
    ((count == $1)) || fail "expected '$2' $1 times, not $count"
}

seeds=${address[a]},${address[b]}
start a "$program"
start b "$program"
await "the first host" grep -q ready "$work/a.log"
await "the second host" grep -q ready "$work/b.log"
submit 10 1000 1000000 || fail "the first batch failed"
for node in a b c; do
    expect 2 "worker runs on ${address[$node]}$"
done
expect 1 '^4 primes below 10$'
expect 1 '^168 primes below 1000$'
expect 1 '^78498 primes below 1000000$'

# The client's own two workers moved when it left, so all six still answer.
if submit 100 100 100 100 100 100 many; then
    fail "a bad job went unreported"
fi
expect 0 'worker runs on'
expect 6 '^25 primes below 100$'
expect 1 'a job is a number'
