#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "client/cli/files.h"
#include "client/cli/receipt.h"
#include "client/cli/scratch.h"
#include "client/cli/shard.h"

namespace halfpixel::cli {

// The receipts of a folder whose files cannot have extended attributes. Each shard adds lines to a
// file of its own. They are read only when needed, and read on if another run has added to them.
class Journals {
 public:
  Journals(fs::path folder, Shard shard);

  Status Add(const Receipt& receipt);

  // The receipt whose `file` is this digest, of a file with these `facts`.
  std::optional<Receipt> Find(const std::string& file, const struct stat& facts);

 private:
  using Time = std::pair<int64_t, int64_t>;  // Seconds and nanoseconds.

  std::optional<Receipt> FindInTable(const std::string& file);
  void ListIfOlderThan(Time time);
  Status ReadOn(const std::string& name, off_t& offset);

  fs::path folder_;
  Shard shard_;
  std::optional<Descriptor> own_;
  std::map<std::string, off_t> offsets_;  // How far each was read. Negative if it cannot be.
  bool was_listed_ = false;
  Time listed_at_;  // The folder's change time when it was last listed.

  Scratch scratch_;
  Scratch::Statement insert_;
  Scratch::Statement find_;
};

}  // namespace halfpixel::cli
