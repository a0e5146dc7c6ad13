#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>

namespace halfpixel::admission {

// Calls with the same value get one fair share of the server between them.
using ClientId = uint64_t;

// An entry's place in a FairQueue. The default one belongs to no entry.
using Ticket = std::pair<double, uint64_t>;

// Self-clocked fair queueing: entries are ordered by when they would finish if each client were
// served at the same rate. So clients get equal cost served, however much each has queued,
// and every entry comes to the front in time. Not thread-safe.
template <typename Value>
class FairQueue {
 public:
  struct Entry {
    ClientId client = 0;
    double cost = 0;
    Value value;
  };
  using Iterator = typename std::map<Ticket, Entry>::iterator;

  Ticket Push(ClientId client, double cost, Value value) {
    Backlog& backlog = backlogs_[client];
    backlog.finish = std::max(backlog.finish, clock_) + cost;
    ++backlog.entries;
    const Ticket ticket{backlog.finish, ++pushed_};
    entries_.emplace(ticket, Entry{client, cost, std::move(value)});
    return ticket;
  }

  // Takes out an entry that is being served. One that passes the first does not move the clock.
  Value Pop(Iterator position) {
    if (position == begin()) clock_ = std::max(clock_, position->first.first);
    return Remove(position);
  }

  // Takes out an entry that will not be served. Its client is not charged for it.
  Value Withdraw(Iterator position) {
    backlogs_[position->second.client].finish -= position->second.cost;
    return Remove(position);
  }

  Iterator begin() { return entries_.begin(); }
  Iterator end() { return entries_.end(); }
  Iterator find(const Ticket& ticket) { return entries_.find(ticket); }
  int64_t size() const { return std::ssize(entries_); }

 private:
  struct Backlog {
    double finish = 0;
    int64_t entries = 0;
  };

  Value Remove(Iterator position) {
    Entry entry = std::move(position->second);
    entries_.erase(position);
    if (--backlogs_[entry.client].entries == 0) backlogs_.erase(entry.client);
    return std::move(entry.value);
  }

  std::map<Ticket, Entry> entries_;
  std::unordered_map<ClientId, Backlog> backlogs_;
  double clock_ = 0;
  uint64_t pushed_ = 0;
};

}  // namespace halfpixel::admission
