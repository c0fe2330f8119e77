# Uses the public header only, so a suite may pair it with covey::covey or with covey_internal.
add_library(covey_test_support OBJECT counting_heap.c outcome.c rig.c)
target_include_directories(covey_test_support PUBLIC ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/lib/include)
target_link_libraries(covey_test_support PUBLIC PkgConfig::CRITERION covey::dependencies
    covey_warnings)
