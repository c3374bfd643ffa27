# Somebody else's project, which builds IBAT from the git URL in IBAT_GIT, and installs its programs.
cmake_minimum_required(VERSION 3.25)
project(fetcher C)

include(FetchContent)
FetchContent_Declare(IBAT GIT_REPOSITORY ${IBAT_GIT} GIT_TAG main)
FetchContent_MakeAvailable(IBAT)

add_executable(example ${ibat_SOURCE_DIR}/tools/examples/resolve.c)
target_link_libraries(example PRIVATE IBAT::ibat ws2_32)
add_executable(caller21 ../consumer/winofed/caller21.c)
target_link_libraries(caller21 PRIVATE IBAT::winofed21 ws2_32)
install(TARGETS example caller21)
