# The library, in four forms:
#   covey::covey, covey::shared   what ships: static and shared, with only covey.h's names visible
#   covey_internal                an ordinary archive with every name visible, for unit tests
#   covey_core                    the same without lib/uv/, for the simulator
#
# The shipped forms hold one object, linked beforehand from all the sources. That lets objcopy make
# the internal names local, and lets link-time optimisation happen here, once: users get plain
# machine code that any compiler can link.

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    base/*.c crdt/*.c gossip/*.c lib/*.c)

# Compiles the sources whose paths begin with `pattern` (INCLUDE), or the others (EXCLUDE).
function(covey_add_objects target filter pattern)
    list(FILTER library_sources ${filter} REGEX "^(${pattern})")
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${library_sources})
    target_include_directories(${target} PRIVATE lib/include)
    target_link_libraries(${target} PRIVATE covey::dependencies covey_warnings)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
    set_target_properties(${target} PROPERTIES
        POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

covey_add_objects(covey_core_objects EXCLUDE lib/uv/)
covey_add_objects(covey_uv_objects INCLUDE lib/uv/)
set(all_objects $<TARGET_OBJECTS:covey_core_objects> $<TARGET_OBJECTS:covey_uv_objects>)

add_library(covey_core STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:covey_core_objects>)
add_library(covey_internal STATIC EXCLUDE_FROM_ALL ${all_objects})
foreach(target covey_core covey_internal)
    target_include_directories(${target} INTERFACE . lib/include)
    target_link_libraries(${target} INTERFACE covey::dependencies)
endforeach()

# ---- One object ----

set(prelink_options -r -nostdlib)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Machine code as for a shared library, in which hidden functions may be inlined away.
    list(APPEND prelink_options -flinker-output=dyn)
    set(lto_option -flto=auto)
else()
    list(APPEND prelink_options -fno-sanitize-link-runtime)
    set(lto_option -flto)
endif()

# The library is to stay under 300 KB. So a Release build compiles for speed the files that every
# message or lookup passes through, and the rest for size.
set(hot_files base/ crdt/ lib/actors/ lib/mail/ lib/net/link lib/uv/loop lib/uv/sockets
    lib/system/alarm lib/system/call lib/system/slots lib/system/threads lib/system/turn
    lib/system/values)

function(covey_add_lto_objects target filter optimisation)
    list(JOIN hot_files "|" pattern)
    covey_add_objects(${target} ${filter} ${pattern})
    target_compile_options(${target} PRIVATE ${lto_option} $<$<CONFIG:Release>:${optimisation}>)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

if(COVEY_LTO AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    include(CheckCSourceCompiles)
    include(CMakePushCheckState)
    cmake_push_check_state(RESET)
    set(CMAKE_REQUIRED_FLAGS ${lto_option})
    set(CMAKE_REQUIRED_LINK_OPTIONS ${prelink_options})
    check_c_source_compiles("int main(void) { return 0; }" COVEY_LTO_WORKS)
    cmake_pop_check_state()
    if(COVEY_LTO_WORKS)
        covey_add_lto_objects(covey_hot_objects INCLUDE -O2)
        covey_add_lto_objects(covey_cold_objects EXCLUDE -Os)
        list(APPEND prelink_options ${lto_option} $<$<CONFIG:Release>:-O2>)
        set(all_objects $<TARGET_OBJECTS:covey_hot_objects> $<TARGET_OBJECTS:covey_cold_objects>)
    else()
        message(STATUS "Skipping link-time optimisation: this linker has no support for it")
    endif()
endif()

# CMake has no target type for `cc -r`. An executable gets the right compiler, flags and sysroot,
# but must not inherit what a parent project wants of real executables.
add_executable(covey_prelinked EXCLUDE_FROM_ALL ${all_objects})
set_target_properties(covey_prelinked PROPERTIES
    LINK_OPTIONS "${prelink_options}" LINK_LIBRARIES "" ENABLE_EXPORTS OFF SUFFIX .o
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/CMakeFiles)
set_property(TARGET covey_prelinked PROPERTY POSITION_INDEPENDENT_CODE)

# ---- What ships ----

function(covey_add_shipped target type)
    set(object ${PROJECT_BINARY_DIR}/CMakeFiles/${target}.o)
    add_custom_command(OUTPUT ${object} DEPENDS covey_prelinked VERBATIM
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden $<TARGET_FILE:covey_prelinked> ${object})
    add_library(${target} ${type} ${object})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME covey LINKER_LANGUAGE C)
    target_include_directories(${target} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endfunction()

covey_add_shipped(covey_static STATIC)
target_link_libraries(covey_static INTERFACE covey::dependencies)
set_target_properties(covey_static PROPERTIES EXPORT_NAME covey)
add_library(covey::covey ALIAS covey_static)

# Before 1.0, each minor version may change the ABI.
covey_add_shipped(covey_shared SHARED)
target_link_libraries(covey_shared PRIVATE covey::dependencies)
target_link_options(covey_shared PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(covey_shared PROPERTIES EXPORT_NAME shared VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_library(covey::shared ALIAS covey_shared)
