# Fails when a file under FOLDER includes a folder or a library that is not its to use.
set(barred_policy "store/|reviewer/|sandbox/|sqlite3|libpq|curl/|microhttpd")
set(barred_store "reviewer/|sandbox/|curl/|microhttpd|seccomp")
set(barred_reviewer "sandbox/|sqlite3|libpq|seccomp")
set(barred_sandbox "store/|reviewer/|sqlite3|libpq|curl/|microhttpd")

# A third argument matches the includes that are allowed all the same.
function(refuse folder barred)
	file(GLOB_RECURSE files ${folder}/*.c ${folder}/*.h ${folder}/*.cpp)
	foreach(file ${files})
		file(STRINGS ${file} lines REGEX "^ *# *include *[\"<](${barred})")
		if(ARGN)
			list(FILTER lines EXCLUDE REGEX "${ARGN}")
		endif()
		if(lines)
			message(FATAL_ERROR "${file}: ${folder}/ may not use this: ${lines}")
		endif()
	endforeach()
endfunction()

refuse(${FOLDER} "\\.\\./|tests/|${barred_${FOLDER}}")

# Lowest first. None includes a later one, so there is no cycle between them.
set(layers_policy base journal known config shell rules)
set(layers_store db audit)
set(layers_reviewer model engine web http cli)
set(layers_sandbox plan backend inspector proxy connector asker supervisor agents cli)

set(higher ${layers_${FOLDER}})
foreach(layer ${layers_${FOLDER}})
	list(POP_FRONT higher)
	if(higher)
		list(JOIN higher "|" names)
		refuse(${FOLDER}/${layer} "${FOLDER}/(${names})/")
	endif()
endforeach()

if(FOLDER STREQUAL sandbox)
	refuse(sandbox/supervisor "policy/mask|policy/shell/|policy/rules/|sandbox/(inspector|proxy|connector|asker)/"
		"/(inspector_protocol|proxy_protocol|connector_protocol|asker_protocol|rules/policy)\\.h")
	refuse(sandbox/proxy sandbox/inspector/)
	refuse(sandbox/connector "sandbox/(inspector|proxy)/" "/proxy_protocol\\.h")
	refuse(sandbox/asker "policy/shell/|sandbox/(inspector|proxy|connector)/" "/inspector_protocol\\.h")
endif()
