#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/item.h"
#include "client/cli/scratch.h"
#include "client/cli/shard.h"

namespace halfpixel::cli {

// What --resume goes by. Each output gets a receipt that says what it was made from, before it gets
// its name, so no kill can leave a finished output without one. The receipt is an extended
// attribute of the output or, where there are none, a line in the shard's own journal.
// docs/batches.md gives the format.
class Receipts {
 public:
  struct Options {
    fs::path folder;  // The output folder.
    Shard shard;
    bool with_results = false;  // Receipts hold the geometry too, for a later report.
    bool with_journal = true;   // If false, an output may go without a receipt.
  };

  Receipts(const Order& order, Options options);

  // Lets Find see the journals of earlier runs.
  Status ReadJournals();

  // A digest of the recipe and of `input` as it is now. Ask before reading the file, so that a
  // later change is never missed. Nothing for a pipe, which is never the same twice.
  std::optional<std::string> OriginOf(const fs::path& input) const;

  // Gives `file`, soon to be `output`, a receipt for output number `index` of `result`.
  Status Issue(const Descriptor& file, const fs::path& output, const std::string& origin,
               const v1::Result& result, int index);

  // Nothing unless all of `outputs` are as they were written, from `origin`. The result lacks
  // outputs if their receipts do.
  std::optional<v1::Result> Find(const std::vector<fs::path>& outputs, const std::string& origin);

 private:
  Status ReadJournal(const fs::path& path, Scratch::Statement& insert);
  Status AddToJournal(const std::string& receipt);
  std::optional<std::string> FindOne(const fs::path& output, const std::string& origin);

  Options options_;
  fs::path real_folder_;
  std::string recipe_digest_;
  std::optional<Descriptor> journal_;
  std::optional<Scratch> scratch_;
  std::optional<Scratch::Statement> find_in_journals_;
};

}  // namespace halfpixel::cli
