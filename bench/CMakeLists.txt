find_package(Threads REQUIRED)

file(GLOB bench_sources CONFIGURE_DEPENDS *.c workloads/*.c)
add_executable(covey-bench ${bench_sources})
target_link_libraries(covey-bench PRIVATE
    covey::covey covey_warnings covey::dependencies PkgConfig::JANSSON Threads::Threads)
