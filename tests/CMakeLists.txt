include(${PROJECT_SOURCE_DIR}/toolchain/cmocka.cmake)
include(support/helpers.cmake)

# Each folder here stands alone.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
