if(WIN32)
  ibat_test_program(test_access SOURCES access.c ${PROJECT_SOURCE_DIR}/ibat/driver/descriptor.c
                    LIBRARIES ibat_base)
  ibat_scenario(ibatctl_access FABRIC ibatctl.fabric PROGRAM test_access)
  ibat_add_driver(winofed_sys winofed.c)
  ibat_add_driver(lingering_sys winofed.c)
  target_compile_definitions(winofed_sys PRIVATE CAN_UNLOAD=1)
  target_compile_definitions(lingering_sys PRIVATE CAN_UNLOAD=0)
  return()
endif()

ibat_unit_test(ibatctl_text SOURCES text.c LIBRARIES ibatctl_hosts)

# A Linux program, which runs ibatctl.exe as a script would and reads its JSON with jq.
ibat_test_program(test_ibatctl
                  SOURCES run.c inspect.c lookups.c mappings.c service.c)
set(lab ${PROJECT_SOURCE_DIR}/tools/lab)
set(program ./with-names $<TARGET_FILE:test_ibatctl>)
ibat_test(ibatctl_commands COMMAND ${lab} ibatctl.fabric -- ${program} commands)
ibat_test(ibatctl_service COMMAND ${lab} managed.fabric -- ${program} service
          ENVIRONMENT IBAT_LAB_DRIVER=absent)
