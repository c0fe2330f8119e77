# A user's project that builds Covey from a git URL. package.sh puts singleton.c beside it.
cmake_minimum_required(VERSION 3.18)
project(device LANGUAGES C)

include(FetchContent)
FetchContent_Declare(covey GIT_REPOSITORY ${COVEY_URL} GIT_TAG ${COVEY_COMMIT})
FetchContent_MakeAvailable(covey)

add_executable(singleton singleton.c)
target_link_libraries(singleton PRIVATE covey::covey)
