# libFuzzer targets; tests/fuzz/run builds and runs them. Without COVEY_FUZZ their sources are still
# known to the build, and so to the linter.
option(COVEY_FUZZ "Link the fuzz targets; needs clang and -fsanitize=fuzzer-no-link" OFF)

file(GLOB world CONFIGURE_DEPENDS ../sim/world/*.c)

# covey_add_fuzzer(NAME [SOURCES file...] LIBRARIES target... [WRAP function])
function(covey_add_fuzzer name)
    cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" WRAP "SOURCES;LIBRARIES")
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.c fuzz.c ${fuzzer_SOURCES})
    target_link_libraries(fuzz_${name} PRIVATE ${fuzzer_LIBRARIES} covey_warnings)
    if(fuzzer_WRAP)
        target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=${fuzzer_WRAP})
    endif()
    if(COVEY_FUZZ)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
        add_dependencies(covey_fuzzers fuzz_${name})
    endif()
endfunction()

if(COVEY_FUZZ)
    add_custom_target(covey_fuzzers)
endif()

# The simulator's world, with real cryptography.
add_library(fuzz_scene OBJECT EXCLUDE_FROM_ALL scene.c ${world})
target_link_libraries(fuzz_scene PUBLIC covey_core covey_warnings)

covey_add_fuzzer(datagram LIBRARIES covey_core)
covey_add_fuzzer(link LIBRARIES fuzz_scene)
covey_add_fuzzer(packet SOURCES conversation.c LIBRARIES fuzz_scene WRAP directory_receive)
covey_add_fuzzer(mail SOURCES conversation.c LIBRARIES fuzz_scene WRAP courier_receive)
covey_add_fuzzer(state LIBRARIES fuzz_scene)
covey_add_fuzzer(settings LIBRARIES covey_internal)
if(TARGET covey_cmd_common)
    covey_add_fuzzer(request LIBRARIES covey_cmd_common covey_internal)
endif()
