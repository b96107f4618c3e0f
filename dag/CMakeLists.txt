find_package(nlohmann_json 3.11 REQUIRED CONFIG)

troupe_module(dag USES actors LAYER worker LIBRARIES
  troupe_deps::gvc troupe_deps::cgraph troupe_deps::xxhash $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The viewer's page is compiled in, as one string.
file(READ src/viewer/style.css viewer_style)
file(READ src/viewer/pane.js viewer_pane)
file(READ src/viewer/page.js viewer_page)
file(READ src/viewer/page.html viewer)
string(CONFIGURE "${viewer}" viewer @ONLY)
file(CONFIGURE OUTPUT viewer/page.inc CONTENT "R\"page(@viewer@)page\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  src/viewer/style.css src/viewer/pane.js src/viewer/page.js src/viewer/page.html)
