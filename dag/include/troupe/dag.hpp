#pragma once

#include "troupe/actors.hpp"
#include "troupe/continuation.hpp"
#include "troupe/detail/dag/binder.hpp"
#include "troupe/drawing.hpp"
#include "troupe/job_graph.hpp"
#include "troupe/node.hpp"
#include "troupe/plan.hpp"
#include "troupe/serve.hpp"
