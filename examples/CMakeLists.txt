# Builds as part of Covey, or alone against an installed one: cmake -S examples -B build
cmake_minimum_required(VERSION 3.18)
project(covey_examples LANGUAGES C)

if(NOT TARGET covey::covey)
    find_package(covey 0.1 REQUIRED)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(example own_loop sensor_site singleton worker_pool)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE covey::covey $<TARGET_NAME_IF_EXISTS:covey_warnings>)
endforeach()
