#!/usr/bin/env bash
# cross.sh BUILD_DIR WORK_DIR
# Builds for aarch64 and armhf, runs the unit tests under qemu-user, and forms one cluster of both
# with a node from the native BUILD_DIR. Needs Debian's cross compilers and qemu-user.
set -euo pipefail

native=$(realpath "$1")
work=$(realpath --canonicalize-missing "$2")
here=$(dirname "$(realpath "$0")")

# Unpacks Debian's multiarch libraries into a sysroot, so that the host's packages stay as they are.
fetch_libraries() {
    local architecture=$1 sysroot=$2 state=$2/apt package
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    : >"$state/status"
    local apt=(apt-get -qq -o APT::Architecture="$architecture" -o Acquire::Retries=3
        -o APT::Architectures="$architecture" -o APT::Sandbox::User="$(id -un)"
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state")
    "${apt[@]}" update || echo "Some package lists could not be updated; going on." >&2
    "${apt[@]}" install --yes --download-only --no-install-recommends \
        libuv1-dev libsodium-dev libjansson-dev libinih-dev
    for package in "$state"/archives/lib{uv,sodium,jansson,inih}*.deb; do
        dpkg-deb --extract "$package" "$sysroot"
    done
}

# The headers alone: COVEY_FORKING_RUNNER replaces the library.
provide_criterion() {
    local triple=$1 sysroot=$2
    cp -r /usr/include/criterion "$sysroot/usr/include"
    printf '%s\n' 'Name: criterion' 'Description: headers' 'Version: 2.4' 'Cflags: -I/usr/include' \
        >"$sysroot/usr/lib/$triple/pkgconfig/criterion.pc"
}

nodes=("$native/examples/sensor_site")
for target in arm64:aarch64-linux-gnu armhf:arm-linux-gnueabihf; do
    architecture=${target%:*} triple=${target#*:}
    sysroot=$work/$architecture-sysroot build=$work/$architecture
    emulator="qemu-${triple%%-*} -L /usr/$triple"

    echo "Building for $architecture"
    [[ -d $sysroot/usr ]] || fetch_libraries "$architecture" "$sysroot"
    provide_criterion "$triple" "$sysroot"
    (
        export PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$triple/pkgconfig PKG_CONFIG_SYSROOT_DIR=$sysroot
        cmake -S "$here/../.." -B "$build" -DCMAKE_SYSTEM_NAME=Linux -DCOVEY_FORKING_RUNNER=ON \
            -DCMAKE_C_COMPILER="$triple-gcc" -DCMAKE_CROSSCOMPILING_EMULATOR="${emulator// /;}"
        cmake --build "$build" --parallel "$(nproc)" \
            --target covey_shared covey sensor_site covey_unit_suites
    ) >"$build.log" 2>&1 || { tail -n 50 "$build.log" && exit 1; }
    (cd "$build" && ctest --output-on-failure --no-tests=error --parallel "$(nproc)" -L unit)
    nodes+=("$emulator $build/examples/sensor_site")
done

echo "One cluster of $(uname -m), aarch64 and armhf"
"$here/sensor_site.sh" "${nodes[@]}"
