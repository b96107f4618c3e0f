foreach(program scenarios object_scenarios dag_scenarios data_scenarios graph_scenarios serving_scenarios serving_update
                python_peer)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE troupe::dag)
endforeach()
target_link_libraries(data_scenarios PRIVATE troupe::data)
target_link_libraries(graph_scenarios PRIVATE troupe::graphengine)
target_link_libraries(python_peer PRIVATE troupe::graphengine)
