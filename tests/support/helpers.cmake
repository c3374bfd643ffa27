# How a test is declared. Each gets the name NAME.native, NAME.x64 or NAME.x86, after its preset.

if(POLICY CMP0174) # or CMake 3.31 warns of every TIMEOUT that is passed on empty
  cmake_policy(SET CMP0174 NEW)
endif()

if(NOT WIN32)
  set(IBAT_ARCH native)
elseif(CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(IBAT_ARCH x64)
else()
  set(IBAT_ARCH x86)
endif()

# ibat_test_program(NAME SOURCES file... [LIBRARIES target...])
# Builds a cmocka program, which can include "test.h" and, on Windows, "lab.h".
function(ibat_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} ibat_test_support)
endfunction()

# ibat_test(NAME COMMAND word... [ENVIRONMENT NAME=value...] [TIMEOUT seconds])
# Runs a Linux command in the current source folder. Status 77 means skipped.
function(ibat_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "COMMAND;ENVIRONMENT")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 240)
  endif()
  add_test(NAME ${name}.${IBAT_ARCH} COMMAND ${arg_COMMAND}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name}.${IBAT_ARCH} PROPERTIES
    TIMEOUT ${arg_TIMEOUT} SKIP_RETURN_CODE 77 ENVIRONMENT "${arg_ENVIRONMENT}")
endfunction()

# ibat_unit_test(NAME SOURCES file... [LIBRARIES target...] [TIMEOUT seconds])
# Builds a cmocka program and runs it: natively, or under Wine with no driver.
function(ibat_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "SOURCES;LIBRARIES")
  ibat_test_program(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES})
  if(WIN32)
    set(runner ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/with-wine wine)
  endif()
  ibat_test(${name} COMMAND ${runner} $<TARGET_FILE:${name}> TIMEOUT ${arg_TIMEOUT})
endfunction()

# ibat_scenario(NAME FABRIC file {PROGRAM target | SCRIPT file} [ARGUMENTS word...]
#               [ENVIRONMENT NAME=value...] [ARCHS x64 x86] [TIMEOUT seconds])
# Runs a Windows program or an executable script in a lab of its own, in the x64 preset unless ARCHS
# says otherwise. The environment is the command's alone, not that of the lab's drivers.
function(ibat_scenario name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FABRIC;PROGRAM;SCRIPT;TIMEOUT"
                        "ARGUMENTS;ENVIRONMENT;ARCHS")
  if(NOT arg_ARCHS)
    set(arg_ARCHS x64)
  endif()
  if(NOT IBAT_ARCH IN_LIST arg_ARCHS)
    return()
  endif()
  if(arg_PROGRAM)
    set(command wine $<TARGET_FILE:${arg_PROGRAM}>)
  else()
    cmake_path(ABSOLUTE_PATH arg_SCRIPT OUTPUT_VARIABLE command)
  endif()
  ibat_test(${name} TIMEOUT ${arg_TIMEOUT}
    COMMAND ${PROJECT_SOURCE_DIR}/tools/lab ${arg_FABRIC} --
            env ${arg_ENVIRONMENT} ${command} ${arg_ARGUMENTS})
endfunction()
