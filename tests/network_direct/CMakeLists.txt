if(NOT WIN32)
  return()
endif()

# Both lie well away from the shipped binaries.
add_library(standin_catalog MODULE catalog.c catalog.def)
target_link_libraries(standin_catalog PRIVATE ibat_test_support)
add_library(standin_provider MODULE provider.c provider.def)
target_link_libraries(standin_provider PRIVATE tools_common)
set_target_properties(standin_catalog standin_provider PROPERTIES
                      PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(standin_provider PRIVATE -Wl,--enable-stdcall-fixup)
