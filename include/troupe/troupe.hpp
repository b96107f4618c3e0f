#pragma once

#include "troupe/actors.hpp"
#include "troupe/graph.hpp"
#include "troupe/runtime.hpp"
