#pragma once

#include "troupe/actors.hpp"
#include "troupe/runtime.hpp"
