add_library(tools_common STATIC notation.c)
target_include_directories(tools_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(tools_common PUBLIC ibat_base)
