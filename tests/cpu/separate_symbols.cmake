# Fails if the objects of an instruction set define a function that other code could define too.
# The linker would keep one of the two, and might give AVX2 code to a processor without it.
execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECTS}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [TW] [^\n]+" functions "${symbols}")
if(NOT functions)
  message(FATAL_ERROR "No functions in ${OBJECTS}")
endif()
list(FILTER functions EXCLUDE REGEX "${INSTRUCTION_SET}|__clang_call_terminate")
if(functions)
  message(FATAL_ERROR "Not in a namespace of ${INSTRUCTION_SET}: ${functions}")
endif()
