#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <unordered_map>

#include "server/job/admission.h"
#include "server/job/caller.h"

namespace halfpixel::job {

// The queue of unary calls, which wait unread. Thread-safe.
//
// A request's size is unknown until it is read. So one call at a time may be read on trust, and
// others only while the budget can set the largest message aside for each. The client with the
// fewest turns goes next, and the one with the longest queue loses a call when the queue is full.
class Intake {
  struct Client;

 public:
  struct Options {
    int max_turns = 1;   // Calls being read or served.
    int max_queued = 0;  // Calls besides those.
    int64_t max_message_bytes = 0;
  };

  // Called once, with no lock held, on any thread and possibly before Wait returns. With false,
  // the queue was full.
  using OnTurn = std::function<void(bool granted)>;

  // A call's place, from its arrival until its reply is ready. A callback that is already on its
  // way still runs after it is destroyed.
  class Place {
   public:
    Place(Intake& intake, ClientId client);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    void Wait(OnTurn on_turn);

    // After a turn was granted, these may come in any order.
    void Serve();      // The request is read and accounted for. The call keeps its turn.
    void Block();      // It also keeps other calls unread, as memory is short.
    void StepAside();  // The call will take long, so it gives up its turn.

   private:
    friend class Intake;
    enum class State { kAside, kQueued, kReading, kBlocking, kServing };

    void Become(State state);

    Intake& intake_;
    const ClientId id_;
    Admission::Claim room_;
    Client* client_ = nullptr;
    State state_ = State::kAside;
    OnTurn on_turn_;
    std::list<Place*>::iterator position_;  // In the client's queue.
  };

  Intake(Admission& memory, const Options& options) : memory_(memory), options_(options) {}

  int64_t queued() const;

 private:
  struct Client {
    std::list<Place*> queue;  // Oldest first.
    int64_t places = 0;
    int64_t turns = 0;
    uint64_t last_turn = 0;
  };

  void Set(Place& place, Place::State state);
  OnTurn MakeRoom(Place& newcomer);
  Place* NextToRead();
  void Serve(std::unique_lock<std::mutex>& lock);

  Admission& memory_;
  const Options options_;
  mutable std::mutex mutex_;
  std::unordered_map<ClientId, Client> clients_;
  int64_t places_ = 0;
  int64_t queued_ = 0;
  int64_t turns_ = 0;
  int64_t blocking_ = 0;
  uint64_t turns_given_ = 0;
  bool serving_ = false;
};

}  // namespace halfpixel::job
