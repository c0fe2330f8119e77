option(COVEY_FORKING_RUNNER "Run the suites where Criterion cannot: see forking_runner.c" OFF)
add_library(covey_criterion OBJECT
    support/$<IF:$<BOOL:${COVEY_FORKING_RUNNER}>,forking_runner.c,runner_leaks.c>)
target_link_libraries(covey_criterion PUBLIC PkgConfig::CRITERION covey_warnings)

# covey_add_suite(NAME SOURCES file... LIBRARIES target... [JOBS n] [LABELS label...])
#
# A Criterion program, and the test that runs it. Raise JOBS for tests that mostly wait. Labels:
#   unit      also runs on ARM, under qemu-user
#   threads   also runs under ThreadSanitizer
#   long      does not run under AddressSanitizer
function(covey_add_suite name)
    cmake_parse_arguments(PARSE_ARGV 1 suite "" JOBS "SOURCES;LIBRARIES;LABELS")
    if(NOT suite_JOBS)
        set(suite_JOBS 2)
    endif()
    add_executable(${name} ${suite_SOURCES})
    target_link_libraries(${name} PRIVATE ${suite_LIBRARIES} covey_criterion)
    add_test(NAME ${name} COMMAND ${name} --jobs ${suite_JOBS})
    set_tests_properties(${name} PROPERTIES LABELS "${suite_LABELS}" TIMEOUT 600)

    # So that a build for one label need not build the rest.
    foreach(label IN LISTS suite_LABELS)
        if(NOT TARGET covey_${label}_suites)
            add_custom_target(covey_${label}_suites)
        endif()
        add_dependencies(covey_${label}_suites ${name})
    endforeach()
endfunction()

# The simulator needs no Criterion, so the top level adds it.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/sim/CMakeLists.txt$")
foreach(suite IN LISTS suites)
    get_filename_component(directory ${suite} DIRECTORY)
    add_subdirectory(${directory})
endforeach()
