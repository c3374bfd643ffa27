if(WIN32)
  return()
endif()

foreach(page readme start cluster lab)
  ibat_test(manual_${page} COMMAND ./check ${page})
endforeach()
ibat_test(manual_links COMMAND ./links ${PROJECT_SOURCE_DIR})
ibat_test(manual_reasons COMMAND ./reasons)
