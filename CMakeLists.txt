cmake_minimum_required(VERSION 3.18)
project(covey VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(PkgConfig REQUIRED)
pkg_check_modules(COVEY_DEPS REQUIRED IMPORTED_TARGET libuv libsodium)

add_library(covey_warnings INTERFACE)
target_compile_definitions(covey_warnings INTERFACE _GNU_SOURCE)
target_compile_options(covey_warnings INTERFACE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
    -Wstrict-prototypes -Wmissing-prototypes -Wcast-qual -Wformat=2 -Wundef -Wvla)

# Everything above lib/io.h, which the simulator links as it is.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS base/*.c crdt/*.c gossip/*.c lib/*.c)
file(GLOB uv_sources CONFIGURE_DEPENDS lib/uv/*.c)
list(FILTER core_sources EXCLUDE REGEX "/lib/uv/")
add_library(covey_core STATIC ${core_sources})
target_include_directories(covey_core PUBLIC . lib/include)
target_link_libraries(covey_core PUBLIC PkgConfig::COVEY_DEPS PRIVATE covey_warnings)

# The library with its internals visible, for unit tests.
add_library(covey_internal STATIC ${core_sources} ${uv_sources})
target_include_directories(covey_internal PUBLIC . lib/include)
target_link_libraries(covey_internal PUBLIC PkgConfig::COVEY_DEPS PRIVATE covey_warnings)

add_library(covey::covey ALIAS covey_internal)

enable_testing()
foreach(directory cmd bench tests)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${directory}/CMakeLists.txt)
        add_subdirectory(${directory})
    endif()
endforeach()
