#pragma once

#include <cstdint>

#include "halfpixel/status.h"

namespace halfpixel::job {

// What a call needs to know of a Job or a Batch to decide when it may read more.
class Errand {
 public:
  virtual ~Errand() = default;

  // Ends it with `error` unless it is done: now, or when its running work next looks.
  virtual void Fail(const Status& error) = 0;

  // To be called now and then.
  virtual void FailIfLate() = 0;

  virtual bool probing() const = 0;
  virtual bool awaits_memory() const = 0;
  virtual bool done() const = 0;
  virtual const Status& status() const = 0;

  // Whether admission has yet to answer for the bytes that have arrived.
  virtual bool holds_loose_bytes() const = 0;
  virtual bool crowded() const = 0;
  virtual bool is_long() const = 0;

  // What it holds or has asked for.
  virtual int64_t memory_bytes() const = 0;
};

}  // namespace halfpixel::job
