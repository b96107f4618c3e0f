#pragma once

#include "troupe/actor.hpp"
#include "troupe/actor_pool.hpp"
#include "troupe/application.hpp"
#include "troupe/deployment.hpp"
#include "troupe/handle.hpp"
#include "troupe/runtime.hpp"
