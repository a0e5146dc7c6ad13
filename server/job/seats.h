#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <unordered_map>

#include "server/job/caller.h"

namespace halfpixel::job {

// Shares out a fixed number of seats without blocking. The waiting client that has fewest goes
// next, and the last eighth is kept for clients that have none. Thread-safe.
class Seats {
  struct Client {
    int64_t seats = 0;
    int64_t parties = 0;
  };

 public:
  // Called once, with no lock held, on any thread and possibly before Wait returns.
  using OnSeated = std::function<void()>;

  // Asks once for some seats, and keeps them until it is destroyed. A callback that is already on
  // its way still runs after that.
  class Party {
   public:
    // A `size` of over half the seats counts as half.
    Party(Seats& seats, ClientId client, int64_t size = 1);
    Party(const Party&) = delete;
    Party& operator=(const Party&) = delete;
    ~Party();

    void Wait(OnSeated on_seated);

    // Neither waits, and neither passes a party that does. The second also leaves half free.
    bool TrySit();
    bool TrySitIfQuiet();

   private:
    friend class Seats;

    bool TrySitWithin(int64_t limit);

    Seats& seats_;
    const ClientId id_;
    const int64_t size_;
    Client* client_ = nullptr;
    bool seated_ = false;
    OnSeated on_seated_;  // Set while it waits.
  };

  explicit Seats(int64_t count) : count_(count) {}

  int64_t waiting() const;  // Parties.

 private:
  bool Fits(const Party& party) const;
  void Seat(Party& party);
  void Serve(std::unique_lock<std::mutex>& lock);

  const int64_t count_;
  mutable std::mutex mutex_;
  std::unordered_map<ClientId, Client> clients_;
  std::list<Party*> waiting_;  // Oldest first.
  int64_t taken_ = 0;
  bool serving_ = false;
};

}  // namespace halfpixel::job
