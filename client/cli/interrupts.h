#pragma once

namespace halfpixel::cli {

// While one exists, SIGINT, SIGTERM and SIGHUP end the program only once it is destroyed. Blocking
// the signals would not do, as any other thread may take them. Only one may exist at a time.
class InterruptsDeferred {
 public:
  InterruptsDeferred();
  InterruptsDeferred(const InterruptsDeferred&) = delete;
  InterruptsDeferred& operator=(const InterruptsDeferred&) = delete;
  ~InterruptsDeferred();
};

}  // namespace halfpixel::cli
