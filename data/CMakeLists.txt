troupe_module(data USES dag LIBRARIES troupe_runtime_internals)
