find_program(IBAT_WINDMC NAMES x86_64-w64-mingw32-windmc i686-w64-mingw32-windmc windmc REQUIRED)
add_custom_command(OUTPUT events.h events.rc DEPENDS events.mc
                   COMMAND ${IBAT_WINDMC} -c -U ${CMAKE_CURRENT_SOURCE_DIR}/events.mc)

ibat_add_driver(ibat_sys descriptor.c device.c irp.c log.c main.c registry.c saved_file.c seam.c
                events.h events.rc)
target_include_directories(ibat_sys PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ibat_sys PRIVATE ibat_core ntoskrnl)
