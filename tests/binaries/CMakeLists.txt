if(WIN32)
  ibat_test(loader COMMAND ./loader ${IBAT_ARCH} ${PROJECT_VERSION} $<TARGET_FILE:ibat_sys>
            $<TARGET_FILE:ibat> $<TARGET_FILE:ibatctl> $<TARGET_FILE:ibat_resolve>)
  ibat_test(abi COMMAND ./abi ${IBAT_ARCH} $<TARGET_FILE:ibat> $<TARGET_FILE:ibat_sys>)
  set(layered ibat ibat_cache ibat_policy ibat_resolver ibat_core ipoib_hooks)
  list(TRANSFORM layered REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  ibat_test(layers COMMAND ./layers ${CMAKE_NM} ${layered})
endif()
