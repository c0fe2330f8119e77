add_library(actors_puppet STATIC puppet.c)
target_link_libraries(actors_puppet PUBLIC covey_test_support covey_internal)

covey_add_suite(actors_local
    SOURCES allocation_test.c lifecycle_test.c loop_test.c mailbox_test.c
            parts_test.c supervision_test.c timer_test.c
    LIBRARIES actors_puppet JOBS 4 LABELS unit)
covey_add_suite(actors_remote SOURCES callbacks_test.c messaging_test.c remote_test.c
    LIBRARIES actors_puppet JOBS 8)
covey_add_suite(actors_threads SOURCES threads_test.c LIBRARIES actors_puppet LABELS threads)
