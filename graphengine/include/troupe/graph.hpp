#pragma once

#include "troupe/graph/client.hpp"
#include "troupe/graph/convert.hpp"
#include "troupe/graph/loading.hpp"
#include "troupe/graph/tables.hpp"
