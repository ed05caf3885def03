# Run by CPack on the staged files. Debian's zsh looks for packages' completions in a folder of its
# own, and Debian keeps man pages compressed.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
if(CPACK_GENERATOR STREQUAL "DEB" AND EXISTS ${share}/zsh/site-functions)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  execute_process(COMMAND gzip -9n ${share}/man/man1/oncely.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
