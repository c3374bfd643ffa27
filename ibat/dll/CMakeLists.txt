# The cache, the policy and the resolver have no system header, so that they can be tested natively.
add_library(ibat_cache STATIC cache/cache.c)
target_link_libraries(ibat_cache PUBLIC ibat_base)

file(GLOB policy CONFIGURE_DEPENDS policy/*.c)
add_library(ibat_policy STATIC ${policy})
target_link_libraries(ibat_policy PUBLIC ibat_base)

file(GLOB resolver CONFIGURE_DEPENDS resolver/*.c)
add_library(ibat_resolver STATIC ${resolver})
target_link_libraries(ibat_resolver PUBLIC ibat_cache ibat_policy)

if(WIN32)
  file(GLOB sources CONFIGURE_DEPENDS api/*.c backend/*.c loop/*.c windows/*.c)
  add_library(ibat SHARED ${sources})
  ibat_exports(ibat ibat.def)
  # Vista's declarations are needed; what is imported stays within Server 2003.
  target_compile_definitions(ibat PRIVATE _WIN32_WINNT=0x0601)
  set_property(SOURCE api/version.c PROPERTY COMPILE_DEFINITIONS VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
               VERSION_MINOR=${PROJECT_VERSION_MINOR} VERSION_PATCH=${PROJECT_VERSION_PATCH})
  if(CMAKE_SIZEOF_VOID_P EQUAL 8)
    # Or the warm path would reach the DLL's own variables through pointers.
    target_compile_options(ibat PRIVATE $<$<COMPILE_LANGUAGE:C>:-mcmodel=small>)
    # Or it would test its pointers for null in vector registers.
    set_source_files_properties(api/short.c PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
  endif()
  target_link_libraries(ibat PUBLIC ibat_headers PRIVATE ibat_resolver advapi32 ntdll ws2_32)
endif()
