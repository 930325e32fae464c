# Finds the libraries, and names each one that is missing or too old.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

function(approvd_library name least)
	pkg_get_variable(folder ${name} pcfiledir)
	if(NOT folder)
		message(SEND_ERROR "${name} is missing. On Debian, .ci/install build installs it.")
		return()
	endif()
	pkg_check_modules(${name} QUIET IMPORTED_TARGET ${name}>=${least})
	if(NOT ${name}_FOUND)
		execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --modversion ${name}
			OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE)
		message(SEND_ERROR "${name} ${found} is too old: approvd needs ${least}.")
	endif()
endfunction()

# Beside each is the newest thing that approvd uses of it.
approvd_library(gmp 6.2)              # its pkg-config file
approvd_library(gnutls 3.6.5)         # TLS 1.3
approvd_library(hogweed 3.4)          # nettle_get_secp_256r1
approvd_library(jansson 2.14)         # json_object_getn
approvd_library(libcurl 7.87)         # CURLOPT_QUICK_EXIT
approvd_library(libmicrohttpd 0.9.71) # enum MHD_Result
approvd_library(libpcre2-8 10.30)     # pcre2_set_heap_limit
approvd_library(libpq 9.2)            # PQsetSingleRowMode
approvd_library(libseccomp 2.5.2)     # the names of Landlock's system calls
approvd_library(nettle 3.4)           # base16 and base64 on char
approvd_library(sqlite3 3.38)         # the ->> operator
approvd_library(tomlplusplus 3.3)     # the oldest that was tried; only its header is used
approvd_library(zlib 1.2.6)           # ZLIB_CONST

include(CheckCSourceCompiles)
check_c_source_compiles("#include <features.h>
	_Static_assert(__GLIBC_PREREQ(2, 36), \"arc4random_uniform\");
	int main(void) { return 0; }" glibc_is_new_enough)
if(NOT glibc_is_new_enough)
	unset(glibc_is_new_enough CACHE)
	message(SEND_ERROR "glibc is too old: approvd needs 2.36.")
endif()
