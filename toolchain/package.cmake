# What other projects get: the IBAT:: targets, version resources, and the ZIP that CPack makes.

add_library(IBAT::headers ALIAS ibat_headers)
add_library(IBAT::hooks ALIAS ipoib_hooks)
if(NOT WIN32)
  return()
endif()
add_library(IBAT::ibat ALIAS ibat)

set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
include(${templates}/winofed.cmake)
_ibat_winofed_targets(${PROJECT_SOURCE_DIR}/inc/winofed GLOBAL)

# Gives a binary its version resource. A project that includes IBAT installs it, if it has built it.
function(ibat_binary target file type subtype description)
  if(NOT TARGET ${target})
    return()
  endif()
  configure_file(${templates}/version.rc.in ${target}.rc @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.rc)
  if(NOT PROJECT_IS_TOP_LEVEL)
    install(PROGRAMS $<TARGET_FILE:${target}> TYPE BIN OPTIONAL)
  endif()
endfunction()

ibat_binary(ibat ibat.dll VFT_DLL 0 "IBAT resolver library")
ibat_binary(ibat_sys ibat.sys VFT_DRV VFT2_DRV_SYSTEM "IBAT driver")
ibat_binary(ibatctl ibatctl.exe VFT_APP 0 "IBAT administration tool")
ibat_binary(ibat_resolve ibat_resolve.exe VFT_APP 0 "IBAT lookup tool")

if(NOT PROJECT_IS_TOP_LEVEL)
  if(IBAT_DRIVER) # nothing links it
    set_target_properties(ibat_sys PROPERTIES EXCLUDE_FROM_ALL OFF)
  endif()
  return()
endif()

if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(arch x64)
  set(inf_arch amd64)
else()
  set(arch x86)
  set(inf_arch x86)
endif()
configure_file(${templates}/ibat.inf.in ibat.inf @ONLY NEWLINE_STYLE CRLF)

install(TARGETS ibat ibatctl ibat_resolve ipoib_hooks
        RUNTIME DESTINATION bin/${arch} ARCHIVE DESTINATION lib/${arch})
install(TARGETS ibat_sys LIBRARY DESTINATION bin/${arch})
install(FILES ${PROJECT_BINARY_DIR}/ibat.inf DESTINATION bin/${arch})
install(FILES $<TARGET_FILE:ipoib_hooks> DESTINATION lib/${arch} RENAME ipoib_hooks.lib)
if(IBAT_HARDEN)
  # Microsoft's linker reads lld's import libraries, though not GNU's.
  install(FILES $<TARGET_LINKER_FILE:ibat> DESTINATION lib/${arch} RENAME ibat.lib)
  foreach(target ibat ibat_sys ibatctl ibat_resolve)
    install(FILES $<TARGET_FILE_DIR:${target}>/${target}.pdb DESTINATION bin/${arch})
  endforeach()
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(IBATConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${templates}/IBATConfig.cmake ${templates}/winofed.cmake
              ${PROJECT_BINARY_DIR}/IBATConfigVersion.cmake
        DESTINATION lib/cmake/IBAT)
install(DIRECTORY inc/iba inc/winofed DESTINATION include)
install(DIRECTORY ipoib-hooks tools/examples DESTINATION src
        FILES_MATCHING PATTERN *.c PATTERN *.h)
install(DIRECTORY ibat/base DESTINATION src/ipoib-hooks)
install(DIRECTORY docs DESTINATION .)
install(FILES README.md CHANGELOG.md DESTINATION .)
install(PROGRAMS ${templates}/test-sign DESTINATION .)

# One ZIP holds the builds of both presets, whichever of them makes it.
set(CPACK_GENERATOR ZIP)
set(CPACK_PACKAGE_FILE_NAME ibat-${PROJECT_VERSION})
set(CPACK_INSTALL_CMAKE_PROJECTS
    ${PROJECT_BINARY_DIR}/../x86 IBAT ALL / ${PROJECT_BINARY_DIR}/../x64 IBAT ALL /)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
