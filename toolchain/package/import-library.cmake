# Runs at install time. Writes an import library for Microsoft's linker from the symbols of GNU's,
# which on x86 carry the @N that callers expect and that the image's own exports lack.
function(import_library nm arch gnu_library image name)
  find_program(dlltool NAMES llvm-dlltool llvm-dlltool-14 REQUIRED)
  execute_process(COMMAND ${nm} ${gnu_library} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T _?Ibat[A-Za-z0-9@]+" exports "${symbols}")
  list(TRANSFORM exports REPLACE " T _?" "")
  list(JOIN exports "\n" exports)
  file(WRITE ${gnu_library}.def "LIBRARY ${image}\nEXPORTS\n${exports}\n")

  if(arch STREQUAL x64)
    set(machine -m i386:x86-64)
  else()
    set(machine -m i386 -k)
  endif()
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${dlltool} ${machine} -d ${gnu_library}.def
                  -l $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/${arch}/${name})
endfunction()
