add_library(ibatctl_hosts STATIC hosts.c)
target_include_directories(ibatctl_hosts PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ibatctl_hosts PUBLIC tools_common)
