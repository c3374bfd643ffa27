cmake_minimum_required(VERSION 3.25)
project(IBAT VERSION 1.0.0 DESCRIPTION "InfiniBand address translation for Windows" LANGUAGES C)

option(IBAT_TESTS "Build the tests, the lab and the examples" ${PROJECT_IS_TOP_LEVEL})
set(IBAT_SANITIZE "" CACHE STRING "Sanitizers for a native build, as -fsanitize takes them")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
include(toolchain/targets.cmake)

add_library(ibat_headers INTERFACE)
target_include_directories(ibat_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/inc>)

add_subdirectory(ibat)
add_subdirectory(ipoib-hooks)
add_subdirectory(tools)
if(IBAT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
include(toolchain/package.cmake)
