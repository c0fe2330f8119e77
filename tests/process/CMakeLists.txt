# Real `covey` processes, with default settings. These tests mostly wait, so many run at once.
if(NOT TARGET covey)
    return()
endif()

add_executable(stamper stamper.c)
target_link_libraries(stamper PRIVATE covey_cmd_common)
set_target_properties(stamper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(covey_process_support STATIC network.c process.c site.c timeline.c)
target_link_libraries(covey_process_support PUBLIC covey_cmd_common covey::covey PkgConfig::CRITERION)
target_compile_definitions(covey_process_support PUBLIC
    SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    COVEY_PROGRAM="$<TARGET_FILE:covey>"
    PLUGIN="$<TARGET_FILE:covey_example_plugin>"
    STAMPER="$<TARGET_FILE:stamper>")
add_dependencies(covey_process_support covey covey_example_plugin stamper)
if(TARGET covey-exporter)
    target_compile_definitions(covey_process_support PUBLIC EXPORTER="$<TARGET_FILE:covey-exporter>")
    add_dependencies(covey_process_support covey-exporter)
endif()

covey_add_suite(process_tests JOBS 12 LIBRARIES covey_process_support SOURCES
    control_test.c faults_test.c names_test.c operating_test.c run_test.c usage_test.c verbs_test.c)
covey_add_suite(soak_test LABELS long LIBRARIES covey_process_support SOURCES soak_test.c)
