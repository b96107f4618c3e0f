include(${CMAKE_CURRENT_LIST_DIR}/troupe-dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/troupe-targets.cmake)
