if(NOT IBAT_ARCH STREQUAL x64)
  return()
endif()

ibat_test_program(test_churn SOURCES churn.c worker.c LIBRARIES ibat ibat_lab_client)
ibat_scenario(stress.churn FABRIC churn.fabric PROGRAM test_churn)
ibat_scenario(stress.manager FABRIC manager.fabric PROGRAM test_churn ARGUMENTS manager)
ibat_test(stress.silent ENVIRONMENT IBAT_LAB_IP_HELPER=current
  COMMAND ${PROJECT_SOURCE_DIR}/tools/lab manager.fabric -- wine $<TARGET_FILE:test_churn> silent)

# Loads ibat.dll by itself.
ibat_test_program(test_lifetime SOURCES lifetime.c LIBRARIES ibat_lab_client ntdll)
ibat_test(stress.lifetime ENVIRONMENT IBAT_LAB_DRIVER=stopped
  COMMAND ${PROJECT_SOURCE_DIR}/tools/lab churn.fabric -- wine $<TARGET_FILE:test_lifetime>)
ibat_test(stress.tick_wrap
  COMMAND ./before-tick-wrap ${PROJECT_SOURCE_DIR}/tools/lab churn.fabric --
          wine $<TARGET_FILE:test_lifetime> wrap)
