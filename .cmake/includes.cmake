# Fails when a file under FOLDER includes a folder or a library that is not its to use.
set(barred_policy "store/|reviewer/|sandbox/|sqlite3|libpq|curl/|microhttpd|seccomp")
set(barred_store "reviewer/|sandbox/|curl/|microhttpd|seccomp")
set(barred_reviewer "sandbox/|sqlite3|libpq|seccomp")
set(barred_sandbox "store/|reviewer/|sqlite3|libpq|curl/|microhttpd")

file(GLOB_RECURSE files ${FOLDER}/*.c ${FOLDER}/*.h ${FOLDER}/*.cpp)
foreach(file ${files})
	file(STRINGS ${file} lines REGEX "^ *# *include *[\"<](\\.\\./|tests/|${barred_${FOLDER}})")
	if(lines)
		message(FATAL_ERROR "${file}: ${FOLDER}/ may not use this: ${lines}")
	endif()
endforeach()
