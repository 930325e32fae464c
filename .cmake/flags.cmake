# Language, warning, hardening and sanitizer flags, the same for every target.
if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE APPROVD_VERSION="${PROJECT_VERSION}"
	$<$<COMPILE_LANGUAGE:CXX>:_GLIBCXX_ASSERTIONS>)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla
	-fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections
	"$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Werror=implicit-function-declaration>"
	"$<$<COMPILE_LANGUAGE:C>:SHELL:-include ${PROJECT_SOURCE_DIR}/policy/base/common.h>")
# It needs the optimiser. Some distributions define it themselves, at a lower level.
add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=3>")
# The first is for x86 and the second for Arm. The third came with gcc 12 and clang 16.
include(CheckCCompilerFlag)
foreach(flag -fcf-protection -mbranch-protection=standard -ftrivial-auto-var-init=zero)
	string(MAKE_C_IDENTIFIER has${flag} supported)
	check_c_compiler_flag(${flag} ${supported})
	if(${supported})
		add_compile_options(${flag})
	endif()
endforeach()
# Loading libstdc++ would add half a millisecond to every hook call.
add_link_options(-pie -static-libstdc++ -static-libgcc
	LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections)

if(APPROVD_WERROR)
	add_compile_options(-Werror)
endif()
if(APPROVD_SANITIZE)
	add_compile_options(-fsanitize=${APPROVD_SANITIZE} -fno-sanitize-recover=all
		-fno-omit-frame-pointer)
	add_link_options(-fsanitize=${APPROVD_SANITIZE})
endif()
