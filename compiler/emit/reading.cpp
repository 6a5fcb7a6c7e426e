#include "compiler/emit/reading.h"

#include <vector>

#include "compiler/ir/rewrite.h"

namespace cudapy::emit {
namespace {

using ir::Expr;
using ir::Kind;
using ir::Op;
using ir::Stmt;

bool is_short(Expr e) { return e->op == Op::Axis || (e->op == Op::Convert && (*e)[0]->op == Op::Special); }

/// Follows the order in which `Expressions` prints: a node is spelled once in each scope that is the first to need it.
class UseFinder {
 public:
  explicit UseFinder(Reading& found) : found_(found) {}

  void scan(const ir::Block& block) {
    const size_t before = spelled_in_order_.size();
    for (const Stmt& stmt : block.statements) scan(stmt);
    for (const Expr e : block.yields) use(e);
    for (; spelled_in_order_.size() > before; spelled_in_order_.pop_back()) spelled_.erase(spelled_in_order_.back());
  }

 private:
  struct Loaded {
    uint32_t moment = 0;
    bool is_used = false;
  };

  void scan(const Stmt& stmt) {
    // A load in another's address would be put off along with that one.
    const bool is_load = stmt.kind == Kind::Load;
    const uint32_t before = moment_;
    const size_t initial = is_loop(stmt) ? ir::AnyLoop(stmt).initial().size() : 0;
    for (const Expr e : std::span(stmt.operands).last(initial)) use(e);
    if (is_load || is_loop(stmt)) moment_ = ++latest_;
    for (const Expr e : std::span(stmt.operands).first(stmt.operands.size() - initial)) use(e);
    if (is_load) {
      moment_ = before;
      for (const Expr result : stmt.results) loads_[result] = {moment_};
    }
    if (stmt.kind == Kind::If) return scan_arms(stmt);
    for (const ir::Block& inner : stmt.blocks) scan(inner);
    const bool only_reads = stmt.kind == Kind::Let || stmt.kind == Kind::Check || (is_load && !stmt.is_volatile);
    if (!only_reads) moment_ = ++latest_;
  }

  void scan_arms(const Stmt& branch) {
    const uint32_t before = moment_;
    const size_t first = used_in_order_.size();
    scan(branch.blocks[0]);
    const size_t last = used_in_order_.size();
    const bool changes = std::exchange(moment_, before) != before;
    for (size_t i = first; i < last; ++i) loads_[used_in_order_[i]].is_used = false;
    scan(branch.blocks[1]);
    for (size_t i = first; i < last; ++i) loads_[used_in_order_[i]].is_used = true;
    if (changes) moment_ = ++latest_;
  }

  void use(Expr e) {
    if (const auto load = loads_.find(e); load != loads_.end()) {
      if (std::exchange(load->second.is_used, true) || load->second.moment != moment_) found_.held.insert(e);
      used_in_order_.push_back(e);
    }
    if (e->operands.empty()) return;
    if (!is_short(e)) {
      if (spelled_.contains(e)) return static_cast<void>(found_.repeated.insert(e));
      spelled_[e] = true;
      spelled_in_order_.push_back(e);
    }
    for (const Expr operand : e->operands) use(operand);
  }

  Reading& found_;
  ir::NodeMap<bool> spelled_;
  std::vector<Expr> spelled_in_order_;
  ir::NodeMap<Loaded> loads_;
  std::vector<Expr> used_in_order_;
  /// Two places with the same moment see the same memory.
  uint32_t moment_ = 0;
  uint32_t latest_ = 0;
};

ir::ExprSet find_summed(const ir::Block& body) {
  ir::ExprMap value_of;
  ir::ExprSet loaded;
  bool loads_anywhere = false;
  ir::walk(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Let) value_of[ir::Let(stmt).name()] = ir::Let(stmt).value();
    if (stmt.kind != Kind::Load) {
      loads_anywhere |= stmt.kind == Kind::Call;
    } else if (const Expr root = ir::Access(stmt).root(); root->op == Op::Slot) {
      loaded.insert(root);
    } else {
      loads_anywhere = true;
    }
  });
  std::vector<Expr> pending;
  const auto add = [&](std::span<const Expr> values) { pending.insert(pending.end(), values.begin(), values.end()); };
  ir::visit_nodes(body, [&](Expr e) {
    if (e->op == Op::Math || (e->type.is_float() && e->op != Op::Mul && e->op != Op::Div)) add(e->operands);
  });
  // Whatever is handed on may meet a sum there, and so may what is stored and loaded again.
  ir::walk(body, [&](const Stmt& stmt) {
    const Expr root = stmt.kind == Kind::Store ? ir::Access(stmt).root() : nullptr;
    const bool leaves = root != nullptr && root->op == Op::Slot && !loads_anywhere && !loaded.contains(root);
    if (stmt.kind != Kind::Let && !leaves) add(stmt.operands);
    for (const ir::Block& inner : stmt.blocks) add(inner.yields);
  });
  ir::ExprSet summed;
  while (!pending.empty()) {
    const Expr e = pending.back();
    pending.pop_back();
    if (e->type.is_bool() || !summed.insert(e)) continue;
    add(e->operands);
    if (const auto named = value_of.find(e); named != value_of.end()) pending.push_back(named->second);
  }
  return summed;
}

}  // namespace

Reading read_ahead(const ir::Function& function) {
  Reading found{.summed = find_summed(function.body)};
  UseFinder(found).scan(function.body);
  return found;
}

std::string comment_at(Span span) {
  constexpr size_t kLongest = 200;
  if (span.file == nullptr || span.file->name() == ir::kLibraryFile) return "";
  std::string_view line = span.file->line_at(span.begin);
  line.remove_prefix(std::min(line.find_first_not_of(" \t\f"), line.size()));
  std::string text = "// ";
  for (size_t i = 0; i < line.size(); ++i) {
    const auto byte = static_cast<unsigned char>(line[i]);
    if (i >= kLongest && (byte & 0xC0) != 0x80) return text + "...";
    // These two blocks of Unicode have the marks that end a line or reverse its direction.
    const bool is_mark = line.substr(i).starts_with("\xE2\x80") || line.substr(i).starts_with("\xE2\x81");
    if (is_mark) i += 2;
    if (line[std::min(i, line.size() - 1)] == '?' && text.ends_with('?')) text += ' ';  // No trigraph.
    text += is_mark || byte < 0x20 || byte == 0x7F ? ' ' : line[i];
  }
  return text.substr(0, text.find_last_not_of(" \\") + 1);
}

}  // namespace cudapy::emit
