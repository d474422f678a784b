# The wheels' Python targets name include folders of the machine that built them, which CMake
# refuses. Nothing needs those folders, so clear them once the project has imported the targets.
function(forget_build_folders)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endforeach()
endfunction()

cmake_language(DEFER CALL forget_build_folders)
