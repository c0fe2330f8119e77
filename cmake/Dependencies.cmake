# Defines covey::dependencies if pkg-config finds libuv and libsodium. Installed with the package.
# Each is looked up alone: together, the library of one could be taken from the other's prefix.
pkg_check_modules(COVEY_UV QUIET IMPORTED_TARGET GLOBAL libuv)
pkg_check_modules(COVEY_SODIUM QUIET IMPORTED_TARGET GLOBAL libsodium)

if(COVEY_UV_FOUND AND COVEY_SODIUM_FOUND AND NOT TARGET covey::dependencies)
    add_library(covey::dependencies INTERFACE IMPORTED GLOBAL)
    target_link_libraries(covey::dependencies INTERFACE PkgConfig::COVEY_UV PkgConfig::COVEY_SODIUM)
endif()
