# Keeps troupe's fmt, spdlog and Boost apart from those of a project that links or builds it, whatever their versions.
# No target of theirs is defined or used here, since the project may have its own of the same name.

if(NOT PROJECT_IS_TOP_LEVEL)
  set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES "")
  set(system_only NO_PACKAGE_ROOT_PATH NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_SYSTEM_ENVIRONMENT_PATH)
endif()

# The header of Boost is the newest that troupe needs, from 1.81.
find_path(TROUPE_BOOST_INCLUDE boost/unordered/unordered_flat_map.hpp REQUIRED ${system_only})
find_path(TROUPE_FMT_INCLUDE fmt/core.h REQUIRED ${system_only})
find_path(TROUPE_SPDLOG_INCLUDE spdlog/spdlog.h REQUIRED ${system_only})

# fmt has its version in its namespace. The exported targets name this very file, so no other can be found for it.
find_library(TROUPE_FMT_LIBRARY fmt REQUIRED ${system_only})
set(troupe_fmt ${TROUPE_FMT_LIBRARY})

# The other two have not, and the linker would mix their inline functions with the project's. So they are used as
# headers only, in renamed namespaces. That also renames the folder in the includes that Boost makes by macro.
set(renamed ${PROJECT_BINARY_DIR}/renamed)
file(MAKE_DIRECTORY ${renamed})
file(CREATE_LINK ${TROUPE_BOOST_INCLUDE}/boost ${renamed}/troupe_boost SYMBOLIC)
include_directories(SYSTEM ${TROUPE_BOOST_INCLUDE} ${TROUPE_FMT_INCLUDE} ${TROUPE_SPDLOG_INCLUDE} ${renamed})
add_compile_definitions(boost=troupe_boost spdlog=troupe_spdlog SPDLOG_FMT_EXTERNAL)
