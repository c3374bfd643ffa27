# Header-only, so that a miniport that links the hooks gains no symbols from it.
add_library(ibat_base INTERFACE)
target_include_directories(ibat_base INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(ibat_base INTERFACE ibat_headers)

add_subdirectory(core)
add_subdirectory(dll)
if(WIN32 AND IBAT_DRIVER)
  add_subdirectory(driver)
endif()
