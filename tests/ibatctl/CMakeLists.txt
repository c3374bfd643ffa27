if(WIN32)
  ibat_test_program(test_access SOURCES access.c ${PROJECT_SOURCE_DIR}/ibat/driver/descriptor.c
                    LIBRARIES ibat_base)
  ibat_scenario(ibatctl_access FABRIC ibatctl.fabric PROGRAM test_access)
  ibat_test_program(test_running SOURCES running.c LIBRARIES ibat ibat_lab_client)
  ibat_scenario(ibatctl_running FABRIC running.fabric PROGRAM test_running ARCHS x64 x86)
  set(ibatctl ${PROJECT_SOURCE_DIR}/tools/ibatctl)
  ibat_unit_test(ibatctl_adapters SOURCES adapters.c ${ibatctl}/output/console.c
                 ${ibatctl}/system/machine.c
                 ${PROJECT_SOURCE_DIR}/ibat/dll/windows/class_key.c
                 LIBRARIES ibatctl_formats)
endif()
if(IBAT_ARCH STREQUAL x64)
  foreach(role winofed unsigned lingering stopping version1)
    string(TOUPPER ROLE_${role} constant)
    ibat_add_driver(${role}_sys impostor.c)
    target_compile_definitions(${role}_sys PRIVATE ROLE=${constant})
    target_link_libraries(${role}_sys PRIVATE ibat_headers)
  endforeach()
endif()
if(WIN32)
  return()
endif()

ibat_unit_test(ibatctl_notation SOURCES notation.c LIBRARIES tools_common)
ibat_unit_test(ibatctl_formats_read SOURCES formats.c LIBRARIES ibatctl_formats)

# A Linux program, which runs ibatctl.exe as a script would and reads its JSON with jq.
ibat_test_program(test_ibatctl
                  SOURCES run.c cluster.c declared.c job.c status.c inspect.c lookups.c mappings.c
                          saved.c service.c)
set(lab ${PROJECT_SOURCE_DIR}/tools/lab)
set(program ./with-names $<TARGET_FILE:test_ibatctl>)
ibat_test(ibatctl_commands COMMAND ${lab} ibatctl.fabric -- ${program} commands)
ibat_test(ibatctl_saved COMMAND ${lab} stock.fabric -- ${program} saved)
ibat_test(ibatctl_declared COMMAND ${lab} declared.fabric -- ${program} declared)
ibat_test(ibatctl_cluster COMMAND ./with-promtool ${PROJECT_BINARY_DIR}/promtool
                                  ${lab} cluster.fabric -- ${program} cluster)
ibat_test(ibatctl_job COMMAND ${lab} job.fabric -- ${program} job)
ibat_test(ibatctl_back_ends COMMAND ${lab} back_ends.fabric -- ${program} back_ends)
ibat_test(ibatctl_status COMMAND ${lab} status.fabric --
                                 ${PROJECT_SOURCE_DIR}/tests/network_direct/with-providers ${program} status)
ibat_test(ibatctl_service COMMAND ${lab} managed.fabric -- ${program} service
          ENVIRONMENT IBAT_LAB_DRIVER=absent)
