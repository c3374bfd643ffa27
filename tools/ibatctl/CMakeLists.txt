# commands: one file for each command. files: what people write. output: text, JSON and metrics.
# system: what the commands ask of Windows, ibat.dll and ibat.sys.

# The parsers need no system header, so that they can be tested and fuzzed natively.
file(GLOB parsers CONFIGURE_DEPENDS files/*.c)
list(FILTER parsers EXCLUDE REGEX "/file\\.c$")
add_library(ibatctl_formats STATIC ${parsers})
target_include_directories(ibatctl_formats PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ibatctl_formats PUBLIC tools_common)

if(WIN32)
  file(GLOB sources CONFIGURE_DEPENDS commands/*.c output/*.c system/*.c)
  add_executable(ibatctl main.c files/file.c ${sources}
                 ${PROJECT_SOURCE_DIR}/ibat/dll/windows/class_key.c)
  target_compile_definitions(ibatctl PRIVATE IBAT_VERSION="${PROJECT_VERSION}")
  target_link_options(ibatctl PRIVATE -municode)
  target_link_libraries(ibatctl PRIVATE ibatctl_formats ibat iphlpapi ntdll version ws2_32)
endif()
