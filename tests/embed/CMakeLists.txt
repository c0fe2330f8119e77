# The examples, run as their comments say. The other scripts here make builds of their own, so
# .ci/run calls them.
if(TARGET singleton)
    foreach(example sensor_site singleton worker_pool)
        add_test(NAME example_${example}
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${example}.sh $<TARGET_FILE:${example}>)
        set_tests_properties(example_${example} PROPERTIES TIMEOUT 300)
    endforeach()
    add_test(NAME example_own_loop
        COMMAND sh -c [[count=$(head -c 100000 /dev/zero | "$0") && test "$count" = "100000 bytes"]]
            $<TARGET_FILE:own_loop>)
    set_tests_properties(example_own_loop PROPERTIES TIMEOUT 60)
endif()

# Its test passes and leaks. .ci/run requires that the sanitized build fails it.
add_executable(leak_canary EXCLUDE_FROM_ALL leak_canary.c)
target_link_libraries(leak_canary PRIVATE covey_criterion)
