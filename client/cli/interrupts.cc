#include "client/cli/interrupts.h"

#include <atomic>
#include <csignal>
#include <mutex>

namespace halfpixel::cli {
namespace {

// The handler sets one and then reads the other, and the class does the reverse, so at least one
// of them sees that the program must end.
std::atomic<int> pending_signal = 0;
std::atomic<bool> deferring = false;

// Dies of the signal itself, which tells a calling shell to stop too.
void EndIfPending() {
  if (const int number = pending_signal; number != 0) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

void OnSignal(int number) {
  pending_signal = number;
  if (!deferring) EndIfPending();
}

void InstallHandlers() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = OnSignal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

InterruptsDeferred::InterruptsDeferred() {
  static std::once_flag installed;
  std::call_once(installed, InstallHandlers);
  deferring = true;
  EndIfPending();
}

InterruptsDeferred::~InterruptsDeferred() {
  deferring = false;
  EndIfPending();
}

}  // namespace halfpixel::cli
