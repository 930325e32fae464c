# What is installed beside the programs, and the .deb.

# Each man page is made from the command's own --help.
find_program(HELP2MAN help2man REQUIRED)
file(GLOB helps CONFIGURE_DEPENDS sandbox/cli/help/*.txt)
file(READ sandbox/cli/help/approvd.txt overview)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sandbox/cli/help/approvd.txt)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
foreach(help ${helps})
	cmake_path(GET help STEM command)
	if(NOT command STREQUAL approvd AND overview MATCHES "\n  ${command} +([^\n]+)")
		set(name approvd-${command})
		set(options "--name=${CMAKE_MATCH_1}" "--help-option=help ${command}")
	else()
		set(name approvd)
		set(options "--name=${PROJECT_DESCRIPTION}")
	endif()
	set(page ${PROJECT_BINARY_DIR}/man/${name}.1)
	add_custom_command(OUTPUT ${page} DEPENDS approvd VERBATIM
		COMMAND ${HELP2MAN} --no-info ${options} "--version-string=${PROJECT_VERSION}"
			--source=approvd --output=${page} $<TARGET_FILE:approvd>
		COMMAND sed -i -e "s/^\\.TH APPROVD/.TH \"${name}\"/" -e "s/^approvd \\\\- /${name} \\\\- /"
			${page})
	list(APPEND pages ${page})
endforeach()
add_custom_target(man ALL DEPENDS ${pages})

install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES sandbox/cli/completion/approvd.bash RENAME approvd
	DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES sandbox/cli/completion/approvd.zsh RENAME _approvd
	DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The approvd maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap, git")
# The source packages of what is compiled in. CPack has no such field, so it follows the section.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-libgcc-file-name
	OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET libgcc PARENT_PATH gcc_folder)
cmake_path(GET gcc_folder FILENAME gcc_version)
execute_process(COMMAND dpkg-query --show "--showformat=, \${source:Package} (= \${source:Version})"
	libstdc++-${gcc_version}-dev libpcre2-dev libseccomp-dev libtomlplusplus-dev nettle-dev
	OUTPUT_VARIABLE sources ERROR_QUIET)
string(REGEX REPLACE "^," "\nBuilt-Using:" built_using "${sources}")
string(APPEND CPACK_DEBIAN_PACKAGE_SECTION "${built_using}")
include(CPack)
