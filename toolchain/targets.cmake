# What every target of the project is built with.

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wvla -Wformat=2
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    $<$<COMPILE_LANGUAGE:C>:-Wdeclaration-after-statement>)
if(IBAT_SANITIZE)
  add_compile_options(-fsanitize=${IBAT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${IBAT_SANITIZE})
endif()
if(WIN32)
  add_compile_definitions(WIN32_LEAN_AND_MEAN)
  add_link_options(-static-libgcc -Wl,--dynamicbase,--nxcompat,--no-insert-timestamp)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
  find_path(IBAT_DDK_INCLUDE wdm.h PATH_SUFFIXES ddk REQUIRED)
endif()

# For code that ends up in the kernel, which has little stack and no C runtime.
function(ibat_kernel_code target)
  if(WIN32)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:C>:-Wframe-larger-than=1024 -fno-stack-protector -mno-stack-arg-probe>)
  endif()
endfunction()

# Exports the stdcall functions in a .def file, written Name@bytes, under their bare names.
function(ibat_exports target file)
  file(READ ${file} exports)
  if(CMAKE_SIZEOF_VOID_P EQUAL 8)
    string(REGEX REPLACE "@[0-9]+" "" exports "${exports}")
  else()
    string(REGEX REPLACE "([A-Za-z]+)(@[0-9]+)" "\\1\\2 == \\1" exports "${exports}")
  endif()
  file(CONFIGURE OUTPUT ${target}.def CONTENT "${exports}" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.def)
endfunction()

# ibat_add_driver(NAME SOURCES...) builds NAME.sys.
function(ibat_add_driver target)
  add_library(${target} SHARED ${ARGN})
  ibat_kernel_code(${target})
  string(REGEX REPLACE "_sys$" "" name ${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .sys ARCHIVE_OUTPUT_NAME ${name}_sys)
  target_include_directories(${target} SYSTEM PRIVATE ${IBAT_DDK_INCLUDE})
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(entry _DriverEntry@8)
  else()
    set(entry DriverEntry)
  endif()
  target_link_options(${target} PRIVATE -nostdlib
    -Wl,--subsystem,native:5.2,--entry,${entry},--exclude-all-symbols)
  target_link_libraries(${target} PRIVATE ntoskrnl hal gcc)
endfunction()
