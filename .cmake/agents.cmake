# Finds the agents: sandbox/agents/presets/NAME.json and, for one with hooks, adapters/NAME.c.
# Each list below is a macro of "embedded/agents.h", and @LIST@ in a help text.
function(approvd_agent_names pattern result)
	file(GLOB files CONFIGURE_DEPENDS sandbox/agents/${pattern})
	list(TRANSFORM files REPLACE ".*/(.*)\\.[a-z]+$" "\\1")
	set(${result} ${files} PARENT_SCOPE)
endfunction()

approvd_agent_names(presets/*.json presets)
approvd_agent_names(adapters/*.c adapters)
foreach(adapter ${adapters})
	if(NOT adapter IN_LIST presets)
		message(FATAL_ERROR "adapters/${adapter}.c has no presets/${adapter}.json")
	endif()
	string(MAKE_C_IDENTIFIER ${adapter}_adapter name)
	string(APPEND ADAPTER_DECLARATIONS "extern const struct adapter ${name};\n")
	string(APPEND ADAPTERS " &${name},")
endforeach()
list(JOIN presets ", " PRESET_NAMES)
list(JOIN adapters ", " ADAPTER_NAMES)
list(JOIN adapters "|" ADAPTER_CHOICES)
string(REGEX REPLACE ", ([^,]+)$" " and \\1" ADAPTER_NAMES_AND "${ADAPTER_NAMES}")
string(REGEX REPLACE ", ([^,]+)$" " or \\1" ADAPTER_NAMES_OR "${ADAPTER_NAMES}")

file(CONFIGURE OUTPUT embedded/agents.h @ONLY CONTENT [[
#pragma once
@ADAPTER_DECLARATIONS@#define ADAPTERS@ADAPTERS@
#define PRESET_NAMES "@PRESET_NAMES@"
#define ADAPTER_NAMES "@ADAPTER_NAMES@"
#define ADAPTER_NAMES_AND "@ADAPTER_NAMES_AND@"
#define ADAPTER_NAMES_OR "@ADAPTER_NAMES_OR@"
]])
