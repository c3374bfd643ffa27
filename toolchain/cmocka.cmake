# Defines ibat_cmocka: the system's library natively, and one built from source for Windows.
# Nothing is looked for or fetched until a test is built.

add_library(ibat_cmocka INTERFACE)
if(NOT WIN32)
  target_link_libraries(ibat_cmocka INTERFACE cmocka)
  return()
endif()

include(ExternalProject)
set(folder ${PROJECT_BINARY_DIR}/cmocka)
set(library ${folder}/build/src/libcmocka-static.a)
cmake_path(ABSOLUTE_PATH CMAKE_TOOLCHAIN_FILE BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
           OUTPUT_VARIABLE toolchain)
ExternalProject_Add(cmocka_for_windows
  PREFIX ${folder}
  DOWNLOAD_DIR ${folder}
  SOURCE_DIR ${folder}/source
  BINARY_DIR ${folder}/build
  DOWNLOAD_COMMAND ${CMAKE_CURRENT_LIST_DIR}/fetch-cmocka ${folder}/source.tar.xz
           COMMAND tar -xf source.tar.xz -C source --strip-components=1 --no-same-owner
  CMAKE_ARGS --toolchain ${toolchain} -DWITH_STATIC_LIB=ON -DWITH_EXAMPLES=OFF
             -DPICKY_DEVELOPER=OFF
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --target cmocka-static
  BUILD_BYPRODUCTS ${library}
  INSTALL_COMMAND ""
  LOG_CONFIGURE ON LOG_BUILD ON LOG_OUTPUT_ON_FAILURE ON
  EXCLUDE_FROM_ALL ON)
add_dependencies(ibat_cmocka cmocka_for_windows)
target_include_directories(ibat_cmocka SYSTEM INTERFACE ${folder}/source/include)
target_link_libraries(ibat_cmocka INTERFACE ${library})
