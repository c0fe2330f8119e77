include(CheckSymbolExists)
find_package(Threads REQUIRED)
pkg_check_modules(MICROHTTPD QUIET IMPORTED_TARGET libmicrohttpd)

# What the programs share, with the control socket's request parser. Tests link it too. Whoever
# links it chooses which form of the library to add.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(covey_cmd_common STATIC ${common_sources} node/request.c)
target_include_directories(covey_cmd_common PUBLIC ${PROJECT_SOURCE_DIR}/lib/include)
target_link_libraries(covey_cmd_common PUBLIC PkgConfig::JANSSON covey_warnings)

file(GLOB sources CONFIGURE_DEPENDS main.c demo/*.c node/*.c run/*.c top/*.c verbs/*.c)
list(FILTER sources EXCLUDE REGEX "/node/request.c$")
add_executable(covey ${sources})
target_link_libraries(covey PRIVATE
    covey_cmd_common covey::covey PkgConfig::INIH Threads::Threads ${CMAKE_DL_LIBS} rt)

# Plugins find the functions of covey.h, and only those, in the executable.
set_target_properties(covey PROPERTIES ENABLE_EXPORTS ON)
set_target_properties(covey covey_cmd_common PROPERTIES C_VISIBILITY_PRESET hidden)

# Debian's inih lets a program choose its longest line.
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::INIH)
check_symbol_exists(ini_max_line ini.h HAVE_INI_MAX_LINE)
if(HAVE_INI_MAX_LINE)
    target_compile_definitions(covey PRIVATE HAVE_INI_MAX_LINE)
endif()

add_library(covey_example_plugin MODULE share/plugin.c)
target_include_directories(covey_example_plugin PRIVATE ${PROJECT_SOURCE_DIR}/lib/include)
target_link_libraries(covey_example_plugin PRIVATE covey_warnings)
set_target_properties(covey_example_plugin PROPERTIES OUTPUT_NAME plugin PREFIX "")

if(MICROHTTPD_FOUND)
    add_executable(covey-exporter exporter/main.c)
    target_link_libraries(covey-exporter PRIVATE covey_cmd_common covey::covey PkgConfig::MICROHTTPD)
else()
    message(STATUS "Skipping covey-exporter: libmicrohttpd is not installed")
endif()

if(COVEY_INSTALL)
    install(TARGETS covey)
    install(FILES share/covey.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES share/covey.service DESTINATION lib/systemd/system)
    install(FILES share/covey.sysusers DESTINATION lib/sysusers.d RENAME covey.conf)
    install(FILES share/covey.conf share/plugin.c TYPE DOC)
    if(MICROHTTPD_FOUND)
        install(TARGETS covey-exporter)
    endif()
endif()
