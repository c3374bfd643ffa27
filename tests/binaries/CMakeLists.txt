if(WIN32)
  ibat_test(loader COMMAND ./loader ${IBAT_ARCH} ${PROJECT_VERSION} $<TARGET_FILE:ibat_sys>
            $<TARGET_FILE:ibat> $<TARGET_FILE:ibatctl> $<TARGET_FILE:ibat_resolve>)
  ibat_test(abi COMMAND ./abi ${IBAT_ARCH} $<TARGET_FILE:ibat> $<TARGET_FILE:ibat_sys>)
endif()
