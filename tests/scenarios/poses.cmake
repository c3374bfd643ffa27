# ibat_posed_scenarios(PROGRAM POSE...) runs a program that links the harness, once for each pose.
# Wine takes a DLL from the program's folder first, so a copy of the program joins each stand-in.
function(ibat_posed_scenarios program)
  foreach(pose IN LISTS ARGN)
    set(folder $<TARGET_FILE_DIR:${program}>)
    if(NOT pose STREQUAL wine)
      set(folder $<TARGET_FILE_DIR:standin_${pose}>)
      add_dependencies(${program} standin_${pose})
      add_custom_command(TARGET ${program} POST_BUILD
        COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${program}> ${folder})
    endif()
    ibat_test(${program}.${pose} COMMAND ${CMAKE_COMMAND} -E chdir ${CMAKE_CURRENT_FUNCTION_LIST_DIR}
      ${PROJECT_SOURCE_DIR}/tools/lab host.fabric --
      env WINEDLLOVERRIDES=iphlpapi=n,b WINEPATH=$<TARGET_FILE_DIR:ibat>
      wine ${folder}/${program}.exe ${pose})
  endforeach()
endfunction()
