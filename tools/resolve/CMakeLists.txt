if(WIN32)
  add_library(legacy_sequence STATIC legacy.c)
  target_link_libraries(legacy_sequence PUBLIC tools_common iphlpapi ws2_32)

  add_executable(ibat_resolve command.c main.c)
  target_compile_definitions(ibat_resolve PRIVATE IBAT_VERSION="${PROJECT_VERSION}")
  target_link_libraries(ibat_resolve PRIVATE ibat legacy_sequence)
endif()
