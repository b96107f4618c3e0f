#pragma once

#include "troupe/actors.hpp"
#include "troupe/dag.hpp"
#include "troupe/data.hpp"
#include "troupe/graph.hpp"
#include "troupe/runtime.hpp"
