#include "compiler/opt/pipeline.h"

#include <utility>

#include "compiler/ir/verify.h"
#include "compiler/opt/passes/bind_facts.h"
#include "compiler/opt/passes/fuse_multiply_adds.h"
#include "compiler/opt/passes/inline_calls.h"
#include "compiler/opt/passes/map_threads.h"
#include "compiler/opt/passes/narrow_integers.h"
#include "compiler/opt/passes/pass_ambient_values.h"
#include "compiler/opt/passes/poll_waits.h"
#include "compiler/opt/passes/remove_dead_code.h"
#include "compiler/opt/passes/remove_jumps.h"
#include "compiler/opt/passes/simplify.h"

namespace cudapy::opt {

void prepare(ir::Module& checked) { fuse_multiply_adds(checked); }

Form lower(ir::Module prepared, const Traits& traits, const Facts& facts) {
  Form form{.lowered = std::move(prepared), .cooperates = traits.cooperates};
  ir::Module& module = form.lowered;
  Context context{module, *module.pool, traits, facts};
  const bool optimise = facts.launch.level != Level::AsWritten;
  const auto names = optimise ? Simplifier::Names::Expand : Simplifier::Names::Keep;
  if (optimise) inline_calls(module);
  bind_facts(context);
  for (auto& function : module.functions) simplify(context.pool, context.givens, function.body, names);
  poll_waits(context);
  pass_ambient_values(module);
  form.mapping = map_threads_as_given(context);
  remove_dead_code(module.kernel().body);
  if (optimise) {
    for (auto& function : module.functions) narrow_integers(context.pool, context.givens, function.body);
    restrict_pointers(context);
  }
  ir::verify(module);
  context.report.set_summary("plain: one thread for each of yours");
  form.report = context.report.text();
  return form;
}

}  // namespace cudapy::opt
