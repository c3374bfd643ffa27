if(NOT WIN32)
  return()
endif()

# Links no ibat.dll and includes none of the project's headers.
ibat_test_program(test_old_client SOURCES old_client.c old_queries.c old_tables.c saquery.c
                  LIBRARIES ws2_32 ntdll)
ibat_scenario(paths.old_client FABRIC subnet.fabric PROGRAM test_old_client ARCHS x64 x86)

if(IBAT_ARCH STREQUAL x64)
  ibat_test_program(test_opensm SOURCES job_start.c opensm.c saquery.c LIBRARIES ibat ibat_lab_client)
  ibat_scenario(paths.opensm FABRIC subnet.fabric PROGRAM test_opensm)
endif()
