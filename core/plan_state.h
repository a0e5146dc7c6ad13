#pragma once

#include "core/cpu/schedule.h"
#include "core/plan/program.h"
#include "halfpixel/plan.h"

namespace halfpixel::internal {

struct PlanState {
  PlanState(Resolution resolution, Program program)
      : resolution(std::move(resolution)), program(std::move(program)), schedule(this->program) {}

  // The schedule points into the program.
  PlanState(const PlanState&) = delete;
  PlanState& operator=(const PlanState&) = delete;

  Resolution resolution;
  Program program;
  Schedule schedule;
};

}  // namespace halfpixel::internal
