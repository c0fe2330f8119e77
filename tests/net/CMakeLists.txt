covey_add_suite(frames_tests
    SOURCES channels_test.c keyring_test.c link_frames_test.c mesh.c ../support/counting_heap.c
    LIBRARIES covey_internal LABELS unit)

covey_add_suite(io_tests SOURCES io_test.c LIBRARIES covey_test_support covey_internal
    LABELS threads)

covey_add_suite(net_tests
    SOURCES joining_test.c options_test.c relay.c station.c strangers_test.c transport_test.c
    LIBRARIES covey_test_support covey_internal JOBS 8)
