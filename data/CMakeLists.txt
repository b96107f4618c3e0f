troupe_module(data USES dag)
