# shellcheck shell=bash
# Sourced by the scripts that run an example as three processes, called a, b and c, on loopback.
set -euo pipefail

work=$(mktemp -d)
declare -A address pid

finish() {
    local status=$? node
    for node in "${!pid[@]}"; do
        crash "$node"
    done
    ((status == 0)) || tail -n 15 "$work"/*.log >&2
    rm -rf "$work"
}
trap finish EXIT

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Below the range that the kernel hands out, so that no outgoing connection takes it meanwhile.
free_address() {
    local port
    while port=$((10000 + RANDOM % 10000)); do
        [[ ${address[*]} == *:$port* ]] ||
            grep -qs "$(printf ':%04X ' "$port")" /proc/net/{tcp,udp}{,6} || break
    done
    echo "127.0.0.1:$port"
}

# start NODE COMMAND [ARGUMENT]...: COMMAND is split into words, so that it may name an emulator.
start() {
    local node=$1 command
    read -ra command <<<"$2"
    "${command[@]}" "$work/key" "$work/$node" "${address[$node]}" "$seeds" "${@:3}" \
        >>"$work/$node.log" 2>&1 &
    pid[$node]=$!
}

crash() {
    { kill -KILL "${pid[$1]}" && wait "${pid[$1]}"; } 2>/dev/null || true
    unset "pid[$1]"
}

# await WHAT COMMAND...
await() {
    local deadline=$((SECONDS + 60)) node
    until "${@:2}"; do
        ((SECONDS < deadline)) || fail "gave up waiting for $1"
        for node in "${!pid[@]}"; do
            kill -0 "${pid[$node]}" 2>/dev/null || fail "$node exited while waiting for $1"
        done
        sleep 0.1
    done
}

(umask 077 && head -c 32 /dev/urandom | base64 >"$work/key")
for node in a b c; do
    address[$node]=$(free_address)
    : >"$work/$node.log"
done
seeds=${address[a]},${address[b]},${address[c]}
