file(GLOB sources CONFIGURE_DEPENDS *.c)
covey_add_suite(cluster_tests SOURCES ${sources} LIBRARIES covey::covey covey_test_support JOBS 24)
