if(WIN32)
  ibat_test(headers COMMAND ./headers ${MINGW_TARGET})
  ibat_scenario(examples FABRIC examples.fabric SCRIPT check)
endif()
