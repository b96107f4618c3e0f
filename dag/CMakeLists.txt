troupe_module(dag USES actors LIBRARIES troupe_deps::gvc troupe_deps::cgraph troupe_deps::xxhash Threads::Threads)
