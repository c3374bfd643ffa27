ibat_unit_test(cache SOURCES test_cache.c LIBRARIES ibat_cache)

if(NOT WIN32)
  ibat_unit_test(cache_race SOURCES test_cache_threads.c LIBRARIES ibat_cache pthread)
  # ThreadSanitizer excludes the preset's sanitizers, so the cache is compiled again here.
  add_executable(cache_threads test_cache_threads.c ${PROJECT_SOURCE_DIR}/ibat/dll/cache.c)
  target_link_libraries(cache_threads PRIVATE ibat_base cmocka pthread)
  target_include_directories(cache_threads PRIVATE ../support)
  target_compile_options(cache_threads PRIVATE -fno-sanitize=all -fsanitize=thread)
  target_link_options(cache_threads PRIVATE -fno-sanitize=all -fsanitize=thread)
  # Its memory layout does not survive the wider address randomisation of recent kernels.
  ibat_test(cache_threads COMMAND setarch -R $<TARGET_FILE:cache_threads>)
endif()
