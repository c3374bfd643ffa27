if(IBAT_ARCH STREQUAL x64)
  ibat_test(package COMMAND ./check ${PROJECT_BINARY_DIR})
  ibat_test(fetch_content COMMAND ./fetch)

  # The consumer's C files, so that the linters know how to compile them.
  add_library(winofed_callers OBJECT consumer/winofed/caller21.c consumer/winofed/kernel.c)
  target_include_directories(winofed_callers SYSTEM PRIVATE ${IBAT_DDK_INCLUDE})
  target_link_libraries(winofed_callers PRIVATE IBAT::winofed21)
  add_library(version_caller OBJECT consumer/version.c)
  target_link_libraries(version_caller PRIVATE IBAT::headers)
endif()
