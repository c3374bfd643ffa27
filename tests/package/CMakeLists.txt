if(IBAT_ARCH STREQUAL x64)
  ibat_test(package COMMAND ./check ${PROJECT_BINARY_DIR})
  ibat_test(fetch_content COMMAND ./fetch)
endif()
