if(WIN32 OR NOT IBAT_TESTS)
  return()
endif()

# The reader of fabric files, for tests and fuzzers.
set(reader file/line.c file/locals.c file/model.c file/nodes.c file/peers.c file/routes.c
           file/values.c)
add_library(fabric_file STATIC ${reader})
target_include_directories(fabric_file PUBLIC .)
target_compile_definitions(fabric_file PUBLIC _GNU_SOURCE)

add_executable(fabric ${reader}
  adapters.c bridge.c channel.c commands.c control.c counters.c events.c files.c groups.c layout.c
  link.c main.c neighbours.c packets.c port_mac.c process.c registry.c sa.c serve.c stack.c subnet.c
  wire.c)
target_include_directories(fabric PRIVATE . ..)
target_link_libraries(fabric PRIVATE ibat_base)

add_executable(fabric_relay relay.c)
target_link_libraries(fabric_relay PRIVATE ibumad pthread)

# Benchmarks run on the one, and the other runs under a preloaded library: no sanitizers here.
foreach(target fabric fabric_relay)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -O2 -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all)
endforeach()

# toolchain/wine-prefix builds this. Here it is for the linters.
add_library(robust_locks OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/toolchain/robust_locks.c)
