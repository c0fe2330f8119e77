#!/usr/bin/env bash
# sensor_site.sh COMMAND [COMMAND COMMAND]
# The uplink hears every running device while each is lost in turn, and after a graceful leave.
# With three commands, each device runs its own: that makes a cluster of different builds.
source "$(dirname "$0")/nodes.sh"

declare -A program=([a]=$1 [b]=${2:-$1} [c]=${3:-$1}) lost

# Sets `uplink` once a running device has passed on a reading from each of them.
uplink_hears_all() {
    local device
    uplink=$(cd "$work" && grep -l '^token=' ./*.log | cut -c 3) || return 1
    [[ $uplink == ? ]] || fail "there is more than one uplink"
    for device in "${!pid[@]}"; do
        grep -q "device=$device " "$work/$uplink.log" || return 1
    done
}

await_fresh_readings() {
    truncate --size 0 "$work"/*.log
    await "readings from ${!pid[*]}" uplink_hears_all
}

for node in a b c; do
    start "$node" "${program[$node]}" "$node"
done
await_fresh_readings

# A restarted device is the youngest, so the uplink visits all three.
for _ in 1 2 3; do
    sleep 3 # a witness answers nobody for a lease after its start; until then one loss is too many
    victim=$uplink
    lost[$victim]=1
    crash "$victim"
    await_fresh_readings
    echo "lost $victim; the uplink is on $uplink"
    start "$victim" "${program[$victim]}" "$victim"
    await_fresh_readings
done
((${#lost[@]} == 3)) || fail "the uplink did not go to the oldest device each time"

leaver=$uplink
kill -TERM "${pid[$leaver]}"
wait "${pid[$leaver]}" || fail "$leaver did not leave cleanly"
unset "pid[$leaver]"
await_fresh_readings
echo "$leaver left; the uplink is on $uplink"
