#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <unordered_map>

#include "server/job/admission.h"
#include "server/job/caller.h"

namespace halfpixel::job {

// A call that is not read still fills its HTTP/2 window of 64 KiB, and gRPC keeps state for it.
inline constexpr int64_t kUnreadCallBytes = int64_t{96} << 10;

// The queue of unary calls, which wait unread. Thread-safe.
//
// A request's size is unknown until it is read. So one call at a time may be read on trust, and
// others only while the budget can set the largest message aside for each. The client with the
// fewest turns goes next, and the one with the longest queue loses a call when the queue is full.
//
// A request that is *slow* to arrive gives up its turn, and the largest message stays set aside for
// it. Until one of that client's requests comes promptly, its calls are read on *probation*: never
// on trust, and one at a time among all such clients. So they do not keep the others unread.
class Intake {
  struct Client;

 public:
  struct Options {
    int max_turns = 1;                             // Calls being read or served.
    int max_queued = 0;                            // Calls besides those.
    int64_t max_message_bytes = kUnreadCallBytes;  // No less than that.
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

    // In place of Wait, for a call that does no work: a turn at once, or none.
    bool TryTurn();

    // The request is slow. Returns false, and the call keeps its turn, if other slow requests have
    // taken the memory for such: a quarter of the budget, or one message.
    bool Linger();
    bool on_trust() const;

    // Once the request is read, these may come in any order.
    void Serve();      // The request is read and accounted for. The call keeps its turn.
    void Block();      // It also keeps other calls unread, as memory is short.
    void StepAside();  // The call will take long, so it gives up its turn.

   private:
    friend class Intake;
    enum class State { kAside, kQueued, kReading, kProbation, kSlow, kBlocking, kServing };

    void Become(State state);
    void BecomeRead(State state);

    Intake& intake_;
    const ClientId id_;
    Admission::Claim room_;
    Client* client_ = nullptr;
    State state_ = State::kAside;
    bool lingered_ = false;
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
    bool slow = false;
  };

  void Set(Place& place, Place::State state);
  OnTurn MakeRoom(Place& newcomer);
  Place* NextToRead();
  bool GiveTurn(Place& place);
  void Serve(std::unique_lock<std::mutex>& lock);

  Admission& memory_;
  const Options options_;
  mutable std::mutex mutex_;
  std::unordered_map<ClientId, Client> clients_;
  int64_t places_ = 0;
  int64_t queued_ = 0;
  int64_t turns_ = 0;
  int64_t blocking_ = 0;
  int64_t on_probation_ = 0;
  int64_t slow_ = 0;
  uint64_t turns_given_ = 0;
  bool serving_ = false;
};

}  // namespace halfpixel::job
