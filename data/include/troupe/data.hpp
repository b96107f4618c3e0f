#pragma once

#include "troupe/data/aggregate_with.hpp"
#include "troupe/data/batch.hpp"
#include "troupe/data/dataset.hpp"
#include "troupe/data/interchange.hpp"
#include "troupe/data/pipeline.hpp"
#include "troupe/data/sources.hpp"
#include "troupe/runtime.hpp"
