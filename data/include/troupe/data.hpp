#pragma once

#include "troupe/data/batch.hpp"
#include "troupe/data/dataset.hpp"
#include "troupe/data/pipeline.hpp"
#include "troupe/runtime.hpp"
