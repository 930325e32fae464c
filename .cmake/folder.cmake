# approvd_folder(NAME [PROGRAM EXE] USES TARGET...) makes one library of everything under NAME/,
# and with PROGRAM an executable of NAME/cli/main.c.

# Each text file FOLDER/a/b.md becomes the string embedded_FOLDER_a_b_md, declared in
# "embedded/FOLDER.h".
function(approvd_embed folder result)
	file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*)
	list(FILTER files INCLUDE REGEX "\\.(md|txt|sql|rules|toml|json|js|html|css|svg)$")
	set(header "#pragma once\n")
	set(source "#include \"embedded/${folder}.h\"\n")
	foreach(file ${files})
		string(MAKE_C_IDENTIFIER embedded_${file} name)
		string(APPEND header "extern const char ${name}[];\n")
		string(APPEND source "__asm__(\".section .rodata\\n.global ${name}\\n${name}:\\n"
			".incbin \\\"${PROJECT_SOURCE_DIR}/${file}\\\"\\n.byte 0\\n.previous\");\n")
	endforeach()
	set(stem ${PROJECT_BINARY_DIR}/embedded/${folder})
	file(CONFIGURE OUTPUT ${stem}.h CONTENT "${header}")
	file(CONFIGURE OUTPUT ${stem}.c CONTENT "${source}")
	list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/)
	set_source_files_properties(${stem}.c PROPERTIES OBJECT_DEPENDS "${files}")
	set(${result} ${stem}.c PARENT_SCOPE)
endfunction()

function(approvd_folder folder)
	cmake_parse_arguments(ARG "" PROGRAM USES ${ARGN})
	file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
	list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
	approvd_embed(${folder} embedded)
	add_library(${folder} STATIC ${sources} ${embedded})
	target_include_directories(${folder} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
	target_link_libraries(${folder} PUBLIC ${ARG_USES})
	add_custom_target(${folder}-includes VERBATIM
		COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -P .cmake/includes.cmake
		WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Checking what ${folder}/ includes")
	add_dependencies(${folder} ${folder}-includes)
	if(ARG_PROGRAM)
		add_executable(${ARG_PROGRAM} ${folder}/cli/main.c)
		target_link_libraries(${ARG_PROGRAM} PRIVATE ${folder})
		install(TARGETS ${ARG_PROGRAM})
	endif()
endfunction()
