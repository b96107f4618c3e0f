foreach(program scenarios object_scenarios dag_scenarios data_scenarios graph_scenarios serving_scenarios serving_update
                cluster_scenarios chaos_scenarios observed_scenarios python_peer mistakes asks_cluster)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE troupe::dag)
endforeach()
target_link_libraries(asks_cluster PRIVATE troupe::troupe troupe::admin)
target_link_libraries(data_scenarios PRIVATE troupe::data)
target_link_libraries(observed_scenarios PRIVATE troupe::data)
target_link_libraries(graph_scenarios PRIVATE troupe::graphengine)
target_link_libraries(chaos_scenarios PRIVATE troupe::data troupe::graphengine)
target_link_libraries(python_peer PRIVATE troupe::graphengine)

# It finds its library only beside itself.
add_library(greeting SHARED greeting_library.cpp)
add_executable(uses_library uses_library.cpp)
target_link_libraries(uses_library PRIVATE troupe::dag greeting)
set_target_properties(greeting PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_target_properties(uses_library PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

add_executable(debug_scenarios debug_scenarios.cpp)
target_link_libraries(debug_scenarios PRIVATE troupe::dag)
target_compile_options(debug_scenarios PRIVATE -g)

add_library(plugin MODULE plugin.cpp)
target_link_libraries(plugin PRIVATE troupe::troupe greeting)
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN" CXX_VISIBILITY_PRESET hidden)
