#pragma once

// An operator runs the production commands that change and move a namespace, while the workers mint
// and the faults strike. A command may fail or be interrupted, and is then repeated or abandoned.

#include <deque>
#include <map>

#include "admin/editor.hpp"
#include "sim/console.hpp"

namespace oncely::sim {

class Operator {
 public:
  /// Starts a worker. If `clock_error` is set, its host's clock is that far off and is not checked.
  using Spawn = std::function<void(std::optional<Span> clock_error)>;

  /// It adds an empty store to the stage, to move to.
  Operator(Stage& stage, Console& console, bool tickets, Spawn spawn);

  /// Runs random commands until `end`.
  void work(Span end);
  /// Ends the move, and gives every node back. The faults have stopped, so this must succeed.
  void settle();

 private:
  using Command = std::function<Result<void>()>;
  using Edit = std::function<Result<void>(Editor&)>;

  bool attempt(const std::string& what, const Command& command);
  bool edit(const std::string& what, const Edit& change);
  [[nodiscard]] Store& home() const { return *stage_.stores[home_]; }
  NodeRange any_nodes();

  void set_lease();
  void set_nodes(NodeRange nodes);
  void reserve_nodes();
  void unreserve_nodes(NodeRange nodes);
  void backfill();
  void burn_or_free();
  void free_burnt_nodes();
  void move();
  void end_move(bool cancel);

  void lend(std::uint32_t node, WallTime from);
  void take_back(NodeRange nodes, WallTime until);

  Stage& stage_;
  World& world_;
  Dice& dice_;
  Console& console_;
  bool tickets_;
  Spawn spawn_;
  Namespace original_;
  std::size_t home_ = 0;  // The store that has the namespace, or is giving it away.
  bool moving_ = false;
  Span wrong_by_;
  std::deque<Actor> outsiders_;
  std::map<std::uint32_t, std::size_t> lent_;  // The grants of the nodes that outsiders use.
};

}  // namespace oncely::sim
