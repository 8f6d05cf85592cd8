// GNU OpenMP keeps its threads between parallel regions. A forked child inherits the record of
// those threads but not the threads, so its first parallel region would wait for them for ever.
#pragma once

namespace nostra {

// Whether this process is a forked child whose parent may have started OpenMP's threads.
bool may_have_lost_openmp_threads();

}  // namespace nostra
