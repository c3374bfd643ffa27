if(WIN32)
  return()
endif()

set(fuzzers ioctl packets ip oid sa hosts fabric)
set(ioctl_needs test_rig)
set(packets_needs test_rig)
set(ip_needs test_miniport)
set(oid_needs test_miniport)
set(sa_needs test_rig)
set(hosts_needs ibatctl_formats)
set(fabric_needs fabric_file)
list(TRANSFORM fuzzers PREPEND fuzz_ OUTPUT_VARIABLE targets)

ibat_rebuild(fuzz clang address,undefined,fuzzer-no-link ${targets})

foreach(name IN LISTS fuzzers)
  # Outside the rebuild they are never linked, but the linters learn from this how to compile them.
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE ${${name}_needs} test_kernel)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  ibat_test(fuzz_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${name} -seed=1 -runs=3000
                    -print_coverage=1
            ENVIRONMENT IBAT_FUZZERS=${PROJECT_BINARY_DIR}/fuzz/bin)
endforeach()

# A fuzzer that never gets past a check finds nothing, and passes.
function(must_reach name functions)
  set_tests_properties(fuzz_${name}.native PROPERTIES
                       FAIL_REGULAR_EXPRESSION "UNCOVERED_FUNC: [^\n]* (${functions}) ")
endfunction()

must_reach(ioctl "ioctl_[a-z_]+")
must_reach(packets "ipoib_learn_sender|write_message")
must_reach(ip "copy_message|udp_checksum|read_records|expire_if_unlisted")
must_reach(sa "path_reply")
