# The writer links the command's own objects, so that it reads the same table as the parser.
add_executable(oncely_manual_writer main.cpp man_page.cpp completions.cpp
  "$<FILTER:$<TARGET_OBJECTS:oncely_cli>,EXCLUDE,/cli/main[.]cpp>")
oncely_target(oncely_manual_writer)
target_include_directories(oncely_manual_writer PRIVATE ..)
target_compile_options(oncely_manual_writer PRIVATE -O0)
get_target_property(cli_libraries oncely_cli LINK_LIBRARIES)
target_link_libraries(oncely_manual_writer PRIVATE ${cli_libraries})
add_dependencies(oncely_manual_writer oncely_cli)

set(written oncely.1 oncely.bash _oncely oncely.fish)
add_custom_command(OUTPUT ${written} COMMAND oncely_manual_writer DEPENDS oncely_manual_writer)
add_custom_target(oncely_manual ALL DEPENDS ${written})

set(here ${CMAKE_CURRENT_BINARY_DIR})
set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${here}/oncely.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${here}/oncely.bash DESTINATION ${share}/bash-completion/completions RENAME oncely)
install(FILES ${here}/_oncely DESTINATION ${share}/zsh/site-functions)
install(FILES ${here}/oncely.fish DESTINATION ${share}/fish/vendor_completions.d)
