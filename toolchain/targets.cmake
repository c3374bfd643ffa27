# What every target of the project is built with.

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wvla -Wformat=2
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    $<$<COMPILE_LANGUAGE:C>:-Wdeclaration-after-statement>)
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  # Pragmas name GCC's analyser, and constants are enumerators.
  add_compile_options(-Wno-unknown-warning-option -Wno-enum-float-conversion)
endif()
if(IBAT_SANITIZE)
  add_compile_options(-fsanitize=${IBAT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${IBAT_SANITIZE})
endif()
if(WIN32)
  # Headers that nothing here uses would be most of a file's compile time.
  add_compile_definitions(WIN32_LEAN_AND_MEAN NOGDI NOUSER
    _X86INTRIN_H_INCLUDED __X86INTRIN_H _MM3DNOW_H_INCLUDED # the vector intrinsics
    __ROUTING_MPRADMIN_H__ MAX_INTERFACE_NAME_LEN=256)      # mprapi.h, by which iphlpapi.h gets COM
  add_link_options(-Wl,--dynamicbase,--nxcompat,--no-insert-timestamp
                   -Wl,--major-subsystem-version,5,--minor-subsystem-version,2
                   -Wl,--major-os-version,5,--minor-os-version,2)
  if(CMAKE_C_COMPILER_ID STREQUAL Clang)
    # wdm.h would define each of these functions in every object, and the linker refuse them.
    add_compile_definitions(__CPUID_H __INTRINSIC_DEFINED_InterlockedBitTestAndSet
                            __INTRINSIC_DEFINED_InterlockedBitTestAndReset)
  endif()
  # Drivers name their libraries themselves.
  add_link_options($<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:SUFFIX>,.sys>>:-static-libgcc>)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
endif()
if(WIN32 AND IBAT_DRIVER)
  find_path(IBAT_DDK_INCLUDE wdm.h HINTS ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} PATH_SUFFIXES ddk
            REQUIRED)
endif()

# For code that ends up in the kernel, which has little stack and no C runtime.
function(ibat_kernel_code target)
  if(WIN32)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:C>:-Wframe-larger-than=1024 -mno-stack-arg-probe>)
  endif()
  if(WIN32 AND NOT IBAT_HARDEN)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-stack-protector>)
  endif()
  if(WIN32 AND CMAKE_SIZEOF_VOID_P EQUAL 4)
    # The 32-bit kernel does not save the floating-point or vector registers for a driver.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-mgeneral-regs-only>)
  endif()
endfunction()

# For a library that is linked into other people's drivers, and so can count on no runtime. Its
# callbacks are still listed as valid targets, for a driver that has Control Flow Guard.
function(ibat_guest_code target)
  ibat_kernel_code(${target})
  if(IBAT_HARDEN)
    target_compile_options(${target} PRIVATE -fno-stack-protector -mguard=cf-nochecks)
  endif()
endfunction()

# Exports the stdcall functions in a .def file, written Name@bytes, under their bare names.
function(ibat_exports target file)
  file(READ ${file} exports)
  if(CMAKE_SIZEOF_VOID_P EQUAL 8 OR CMAKE_C_COMPILER_ID STREQUAL Clang) # lld finds the @bytes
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
  add_library(${target} MODULE ${ARGN})
  ibat_kernel_code(${target})
  string(REGEX REPLACE "_sys$" "" name ${target})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .sys
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  target_include_directories(${target} SYSTEM PRIVATE ${IBAT_DDK_INCLUDE})
  set(entry DriverEntry)
  if(IBAT_HARDEN)
    set(entry GsDriverEntry)
    # ibat.pdb is the DLL's.
    target_link_options(${target} PRIVATE
      -Wl,-Xlink=-driver,--pdb=$<PATH:RELATIVE_PATH,$<TARGET_FILE_DIR:${target}>,${CMAKE_BINARY_DIR}>/${name}_sys.pdb)
  endif()
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(entry _${entry}@8)
  endif()
  target_link_options(${target} PRIVATE -nostdlib
    -Wl,--subsystem,native:5.2,--entry,${entry},--exclude-all-symbols)
  target_link_libraries(${target} PRIVATE ntoskrnl hal gcc)
endfunction()
