# Somebody else's project, which gets IBAT from the ZIP or, given IBAT_GIT, from source.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(IBAT_GIT)
  include(FetchContent)
  FetchContent_Declare(IBAT GIT_REPOSITORY ${IBAT_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(IBAT)
else()
  find_package(IBAT 1.0 REQUIRED)
endif()

foreach(suffix c cpp)
  configure_file(${EXAMPLE} example.${suffix} COPYONLY)
  add_executable(as_${suffix} ${PROJECT_BINARY_DIR}/example.${suffix})
  target_link_libraries(as_${suffix} PRIVATE IBAT::ibat ws2_32 -static)
endforeach()
file(GENERATE OUTPUT dll.txt CONTENT $<TARGET_FILE:IBAT::ibat>)
