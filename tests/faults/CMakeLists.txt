if(IBAT_ARCH STREQUAL x64)
  include(../scenarios/poses.cmake)
  ibat_test_program(faults SOURCES each_call.c limits.c saboteur.c LIBRARIES scenario_harness)
  # Between them, these two take the DLL through both generations of calls.
  ibat_posed_scenarios(faults server2003 current)
endif()
