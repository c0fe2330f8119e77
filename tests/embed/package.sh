#!/usr/bin/env bash
# package.sh BUILD_DIR
# Installs a finished Release build outside the checkout, and uses it as an embedder would.
set -euo pipefail

build=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

build_project() {
    cmake -S "$1" -B "$1/build" "${@:2}" >/dev/null
    cmake --build "$1/build" --parallel "$(nproc)" >/dev/null
}

cmake --install "$build" --prefix "$work/prefix" >/dev/null
PKG_CONFIG_PATH=$(dirname "$(find "$work/prefix" -name covey.pc)")
export PKG_CONFIG_PATH
libdir=$(realpath "$(pkg-config --variable=libdir covey)")
read -ra cflags <<<"$(pkg-config --cflags covey)"
read -ra libs <<<"$(pkg-config --libs covey)"

echo "Both libraries export exactly what covey.h declares"
gcc -fsyntax-only -aux-info declarations -x c prefix/include/covey.h
sed -nE 's/.*covey\.h:.* extern [^(]*[ *](covey_\w+) \(.*/\1/p' declarations | sort >declared
[[ -s declared ]] || fail "found no declarations"
nm --defined-only --extern-only "$libdir/libcovey.a" | awk 'NF == 3 {print $3}' | sort |
    diff declared -
nm --defined-only --dynamic "$libdir/libcovey.so" | awk '{print $3}' | sort | diff declared -

echo "The library has no mutable globals, and neither exits, prints nor handles signals"
size -A "$libdir/libcovey.a" | awk '$1 ~ /^\.t?(data|bss)/ && $1 !~ /\.ro/ && $2 > 0' >globals
[[ ! -s globals ]] || fail "writable data: $(cat globals)"
if nm -u "$libdir/libcovey.a" | grep -wE '_?exit|stdout|stderr|printf|puts|signal|sigaction'; then
    fail "the library uses the names above"
fi

strip -o stripped.so "$libdir/libcovey.so"
bytes=$(stat --format=%s stripped.so)
echo "The stripped library has $bytes bytes"
((bytes <= 300000)) || fail "that is over 300 KB"

echo "The header works from C++"
cat >version.cpp <<'END'
#include <covey.h>
#include <cstring>
int main() { return std::strcmp(covey_version(), COVEY_VERSION); }
END
for compiler in g++ clang++; do
    "$compiler" -std=c++11 -Wall -Wextra -Wpedantic -Werror version.cpp -o version \
        "${cflags[@]}" "${libs[@]}" -Wl,-rpath,"$libdir"
    ./version
done
grep -q "COVEY_VERSION \"$(pkg-config --modversion covey)\"" prefix/include/covey.h ||
    fail "covey.h and CMakeLists.txt disagree on the version"

echo "pkg-config, shared and static"
cp -r "$root/examples" .
cc -std=c11 examples/singleton.c -o shared "${cflags[@]}" "${libs[@]}" -Wl,-rpath,"$libdir"
"$here/singleton.sh" ./shared
read -ra static_libs <<<"$(pkg-config --static --libs covey)"
clang -std=c11 examples/singleton.c -o static "${cflags[@]}" "${static_libs[@]/#-lcovey/-l:libcovey.a}"
"$here/singleton.sh" ./static

echo "find_package"
build_project examples -DCMAKE_PREFIX_PATH="$work/prefix"
"$here/worker_pool.sh" examples/build/worker_pool

echo "FetchContent, with clang"
cp -r "$here/fetched" .
cp examples/singleton.c fetched
CC=clang build_project fetched -DCMAKE_BUILD_TYPE=Release -DCOVEY_URL="file://$root" \
    -DCOVEY_COMMIT="$(git -C "$root" rev-parse HEAD)"
for part in bench cmd examples tests; do
    [[ ! -e fetched/build/_deps/covey-build/$part ]] || fail "it built $part/"
done
"$here/singleton.sh" fetched/build/singleton

echo "With nothing but libuv and libsodium, the build says what it skips"
mkdir bare
cp "$(pkg-config --variable=pcfiledir libuv)/libuv.pc" \
    "$(pkg-config --variable=pcfiledir libsodium)/libsodium.pc" bare
PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$work/bare \
    cmake -S "$root" -B bare/build -DCMAKE_BUILD_TYPE=Debug | grep Skipping
cmake --build bare/build --parallel "$(nproc)" >/dev/null

echo "The .deb"
cpack --config "$build/CPackConfig.cmake" -B "$work/deb" >/dev/null
[[ $(dpkg-deb --field deb/*.deb Depends) == *libsodium*libuv* ]] || fail "it lacks dependencies"
dpkg-deb --extract deb/*.deb unpacked
unpacked/usr/bin/covey --version
PKG_CONFIG_PATH=$(dirname "$(find "$work/unpacked" -name covey.pc)")
read -ra flags <<<"$(pkg-config --cflags --libs covey)"
cc examples/singleton.c -o from-deb "${flags[@]}"
