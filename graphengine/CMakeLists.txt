troupe_module(graphengine USES actors)
