if(WIN32)
  return()
endif()

# The model decides whether each of the resolver's allocations succeeds, and counts them.
add_library(ibat_world OBJECT calls.c clock.c driver.c history.c host.c loop.c network.c promises.c)
target_link_libraries(ibat_world PUBLIC ibat_resolver)
target_link_options(ibat_world PUBLIC LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)

add_executable(simulate simulate.c)
target_link_libraries(simulate PRIVATE ibat_world)
ibat_test(simulation.random COMMAND $<TARGET_FILE:simulate> 4000)
ibat_unit_test(simulation_histories SOURCES test_histories.c LIBRARIES ibat_world)
ibat_test(simulation.faults COMMAND ./plant-faults ${CMAKE_C_COMPILER})
