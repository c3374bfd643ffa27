# find_package(IBAT) gives these, for the project's architecture and linker:
#   IBAT::ibat     ibat.dll
#   IBAT::hooks    the library for a miniport
#   IBAT::headers  the headers alone
#   IBAT::winofed21, IBAT::winofed32  ibat.dll, with the headers of that release of WinOFED
if(TARGET IBAT::ibat)
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/winofed.cmake")

function(_ibat_import)
  get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  if(CMAKE_SIZEOF_VOID_P EQUAL 8)
    set(arch x64)
  else()
    set(arch x86)
  endif()
  if(MINGW)
    set(prefix "${root}/lib/${arch}/lib")
    set(import .dll.a)
    set(static .a)
  else()
    set(prefix "${root}/lib/${arch}/")
    set(import .lib)
    set(static .lib)
  endif()

  add_library(IBAT::headers INTERFACE IMPORTED)
  add_library(IBAT::ibat SHARED IMPORTED)
  add_library(IBAT::hooks STATIC IMPORTED)
  set_target_properties(IBAT::headers IBAT::ibat IBAT::hooks PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${root}/include")
  set_target_properties(IBAT::ibat PROPERTIES
    IMPORTED_LOCATION "${root}/bin/${arch}/ibat.dll" IMPORTED_IMPLIB "${prefix}ibat${import}")
  set_target_properties(IBAT::hooks PROPERTIES IMPORTED_LOCATION "${prefix}ipoib_hooks${static}")
  _ibat_winofed_targets("${root}/include/winofed")
endfunction()

_ibat_import()
