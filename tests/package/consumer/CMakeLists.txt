# Somebody else's project, which gets IBAT from the ZIP.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(IBAT 1.0 REQUIRED)
file(WRITE ${PROJECT_BINARY_DIR}/version.txt "${IBAT_VERSION}\n")
install(IMPORTED_RUNTIME_ARTIFACTS IBAT::ibat)
add_compile_options(-Wall -Wextra -Werror)

function(add_program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library} ws2_32 -static)
  install(TARGETS ${name})
endfunction()

# Whichever language is asked for compiles the two C files.
if(AS_CXX)
  set_source_files_properties(${EXAMPLE} winofed/caller21.c PROPERTIES LANGUAGE CXX)
endif()
add_program(example ${EXAMPLE} IBAT::ibat)
add_program(version version.c IBAT::ibat)
add_program(caller21 winofed/caller21.c IBAT::winofed21)
add_program(caller32 winofed/caller32.cpp IBAT::winofed32)
target_include_directories(caller32 PRIVATE winofed/own)

find_path(DDK wdm.h PATH_SUFFIXES ddk REQUIRED)
foreach(headers winofed21 winofed32 headers)
  add_library(kernel_${headers} OBJECT winofed/kernel.c)
  target_include_directories(kernel_${headers} SYSTEM PRIVATE ${DDK})
  target_link_libraries(kernel_${headers} PRIVATE IBAT::${headers})
endforeach()
target_compile_definitions(kernel_headers PRIVATE IBAT_IOCTL_VERSION=6)

# The library that the package's compiler made must suit this one's linker too.
add_library(miniport MODULE winofed/kernel.c)
target_include_directories(miniport SYSTEM PRIVATE ${DDK})
target_link_libraries(miniport PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,IBAT::hooks>" ntoskrnl gcc)
target_link_options(miniport PRIVATE -nostdlib -Wl,--subsystem,native,--entry,0)
