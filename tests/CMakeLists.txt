pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
option(APPROVD_LIBFUZZER "Link the fuzz targets with libFuzzer (needs clang)" OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# tests/KIND/FOLDER/NAME.c becomes the program KIND-NAME, linked with FOLDER's library.
function(approvd_test_programs kind result)
	set(programs "")
	file(GLOB sources CONFIGURE_DEPENDS ${kind}/*/*.c)
	foreach(source ${sources})
		cmake_path(GET source STEM name)
		cmake_path(GET source PARENT_PATH parent)
		cmake_path(GET parent FILENAME folder)
		add_executable(${kind}-${name} ${source})
		target_link_libraries(${kind}-${name} PRIVATE ${folder} ${${folder}_proxy_libraries} ${ARGN})
		list(APPEND programs ${kind}-${name})
	endforeach()
	set(${result} ${programs} PARENT_SCOPE)
endfunction()

approvd_test_programs(unit programs PkgConfig::cmocka)
foreach(program ${programs})
	add_test(NAME ${program} COMMAND ${program} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

approvd_test_programs(bench programs)

approvd_test_programs(fuzz programs)
foreach(program ${programs})
	if(APPROVD_LIBFUZZER)
		target_link_options(${program} PRIVATE -fsanitize=fuzzer)
	else()
		string(REPLACE fuzz- fuzz/corpus/ corpus ${program})
		target_sources(${program} PRIVATE fuzz/replay.c)
		add_test(NAME ${program} COMMAND ${program} ${CMAKE_CURRENT_SOURCE_DIR}/${corpus})
	endif()
endforeach()

# Small programs that the end-to-end tests run inside the sandbox. They take no sanitizer, so that
# they make only the system calls that they are written to make.
add_subdirectory(e2e/probes)
