if(NOT WIN32)
  return()
endif()

ibat_test_program(driver
  SOURCES callers.c executive.c io.c machine.c objects.c test_driver.c win32.c
  LIBRARIES ibat_base test_kernel)
target_include_directories(driver SYSTEM PRIVATE ${IBAT_DDK_INCLUDE})
add_dependencies(driver ibat_sys)
# A case that fails leaves the driver in mid-life, so no later one could run.
ibat_test(driver ENVIRONMENT CMOCKA_TEST_ABORT=1
          COMMAND ../support/with-wine wine $<TARGET_FILE:driver> $<TARGET_FILE:ibat_sys>)
ibat_scenario(driver_before_winofed FABRIC vendor.fabric SCRIPT before-winofed)
