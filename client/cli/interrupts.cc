#include "client/cli/interrupts.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <utility>

namespace halfpixel::cli {
namespace {

constexpr unsigned kSecondsForLastWords = 2;  // Nobody may be reading them.

std::atomic<int> pending_signal = 0;
sem_t wake;  // One of the few things that a handler may use.

void OnSignal(int number) {
  pending_signal = number;
  sem_post(&wake);
}

// Dies of the signal itself, which tells a calling shell to stop too.
void EndIfPending(int /*alarm*/ = 0) {
  if (const int number = pending_signal; number != 0) {
    std::raise(number);
    _exit(128 + number);  // A container's first process does not die of its own signals.
  }
}

void HandleWith(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace

Interrupts::Interrupts(std::function<void()> last_words) : last_words_(std::move(last_words)) {
  sem_init(&wake, 0, 0);
  thread_ = std::thread([this] { Watch(); });
  HandleWith(OnSignal);
}

Interrupts::~Interrupts() {
  HandleWith(SIG_DFL);
  sem_post(&wake);
  thread_.join();
  EndIfPending();
}

void Interrupts::Watch() {
  while (sem_wait(&wake) != 0) {
  }
  if (pending_signal == 0) return;
  const std::lock_guard lock(mutex_);
  HandleWith(SIG_DFL);
  std::signal(SIGPIPE, SIG_IGN);  // Ctrl-C ends the rest of a pipeline too.
  std::signal(SIGALRM, EndIfPending);
  alarm(kSecondsForLastWords);
  last_words_();
  EndIfPending();
}

}  // namespace halfpixel::cli
