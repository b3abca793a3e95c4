"""Count the references to a kernel's arrays without atomic instructions.

Those take a quarter of the time of a small gradient, and guard against nothing here. Numba wraps each array
that comes from Python in a counter of its own, and no kernel starts a thread, so no two threads share one.
"""

from typing import Any

from llvmlite import binding

# Numba's own two functions, but for the atomics. A counter is the first word of its record.
COUNTERS = """
declare void @NRT_MemInfo_call_dtor(ptr)

define void @NRT_incref(ptr %record) noinline {
  %absent = icmp eq ptr %record, null
  br i1 %absent, label %done, label %count
count:
  %before = load i64, ptr %record
  %after = add i64 %before, 1
  store i64 %after, ptr %record
  br label %done
done:
  ret void
}

define void @NRT_decref(ptr %record) noinline {
  %absent = icmp eq ptr %record, null
  br i1 %absent, label %done, label %count
count:
  %before = load i64, ptr %record
  %after = sub i64 %before, 1
  store i64 %after, ptr %record
  %last = icmp eq i64 %after, 0
  br i1 %last, label %free, label %done
free:
  tail call void @NRT_MemInfo_call_dtor(ptr %record)
  br label %done
done:
  ret void
}
"""


def count_plainly(module: Any) -> None:
    """Give an LLVM module private counting functions in the place of Numba's."""
    counters = binding.parse_assembly(COUNTERS)
    counters.triple = module.triple
    counters.data_layout = module.data_layout
    module.link_in(counters)
    for name in ("NRT_incref", "NRT_decref"):
        module.get_function(name).linkage = binding.Linkage.internal
