file(GLOB sources CONFIGURE_DEPENDS *.c)
covey_add_suite(test-unit SOURCES ${sources} LIBRARIES covey_internal LABELS unit)
