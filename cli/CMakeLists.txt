find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(tomlplusplus REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_executable(troupe_cli ${sources})
set_target_properties(troupe_cli PROPERTIES OUTPUT_NAME troupe)
target_compile_definitions(troupe_cli PRIVATE "TROUPE_VERSION=\"${PROJECT_VERSION}\"")
# Parsing a command line takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(src/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(troupe_cli PRIVATE
  troupe::troupe troupe_runtime_internals troupe_actors_internals troupe_data_internals 
  CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog OpenSSL::Crypto)
# Header-only, so that hosts need no library for it.
target_include_directories(troupe_cli SYSTEM PRIVATE $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
# For src/caf_hooks.cpp.
target_link_options(troupe_cli PRIVATE LINKER:--export-dynamic-symbol=_ZN3caf6detail13get_root_uuidB5cxx11Ev)
install(TARGETS troupe_cli)
