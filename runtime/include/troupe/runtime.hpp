#pragma once

#include "troupe/cluster.hpp"
#include "troupe/codec.hpp"
#include "troupe/errors.hpp"
#include "troupe/generator.hpp"
#include "troupe/metrics.hpp"
#include "troupe/placement.hpp"
#include "troupe/ref.hpp"
#include "troupe/stream.hpp"
#include "troupe/task.hpp"
#include "troupe/tensor.hpp"
#include "troupe/trace_span.hpp"
