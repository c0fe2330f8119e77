# The libraries, the header, a CMake package, a pkg-config file and a .deb. cmd/ installs its own.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/covey)

install(TARGETS covey_static covey_shared EXPORT covey-targets)
install(FILES lib/include/covey.h TYPE INCLUDE)

install(EXPORT covey-targets NAMESPACE covey:: DESTINATION ${package_dir})
write_basic_package_version_file(covey-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/covey-config.cmake cmake/Dependencies.cmake
    ${PROJECT_BINARY_DIR}/covey-config-version.cmake DESTINATION ${package_dir})

# Paths relative to covey.pc stay right under `cmake --install --prefix` and in a sysroot.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
    ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/covey.pc.in covey.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/covey.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(top_level)
    set(CPACK_GENERATOR DEB)
    set(CPACK_SOURCE_GENERATOR TGZ)
    set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "^${PROJECT_BINARY_DIR}/")
    set(CPACK_PACKAGE_CONTACT "The Covey project")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION net)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The library, its header and the covey command.")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libuv1-dev, libsodium-dev")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    include(CPack)
endif()
