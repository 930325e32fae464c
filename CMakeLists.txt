cmake_minimum_required(VERSION 3.22)
project(approvd VERSION 0.1.0 LANGUAGES C CXX
	DESCRIPTION "Runs a coding agent unattended, inside a sandbox, behind a reviewer")

set(APPROVD_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")
option(APPROVD_TESTS "Build the unit tests, fuzz targets and benchmarks" OFF)
option(APPROVD_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(.cmake/agents.cmake)
include(.cmake/flags.cmake)
include(.cmake/folder.cmake)
include(.cmake/libraries.cmake)

approvd_folder(policy USES PkgConfig::jansson PkgConfig::nettle PkgConfig::libseccomp
	PkgConfig::libpcre2-8 Threads::Threads)
approvd_folder(store USES policy PkgConfig::sqlite3 PkgConfig::libpq)
approvd_folder(reviewer PROGRAM approvd-reviewer
	USES policy store PkgConfig::libcurl PkgConfig::libmicrohttpd PkgConfig::gnutls)
approvd_folder(sandbox PROGRAM approvd USES policy PkgConfig::libseccomp PkgConfig::zlib)
# Loading these two would add a twentieth to every launch, and neither parses outside input.
# jansson does, so it stays shared and gets the distribution's fixes.
target_link_libraries(approvd PRIVATE policy -l:libnettle.a -l:libseccomp.a)
# Few runs have a pattern to mask, and no launch is to pay for it.
target_link_libraries(approvd PRIVATE -l:libpcre2-8.a)
# Kept off the library, so that approvd itself never loads them.
set(sandbox_proxy_libraries PkgConfig::gnutls PkgConfig::hogweed PkgConfig::gmp)
add_executable(approvd-proxy sandbox/proxy/main.c)
target_link_libraries(approvd-proxy PRIVATE sandbox ${sandbox_proxy_libraries})
install(TARGETS approvd-proxy)

include(.cmake/package.cmake)

if(APPROVD_TESTS)
	enable_testing()
	add_subdirectory(tests)
endif()
